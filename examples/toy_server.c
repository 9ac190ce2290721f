/* A toy inference server that runs out of GPU memory the way real ones often do: it gives nearly
 * all the room left after its weights to the KV cache, then has too little for its CUDA graphs.
 *
 *   toy_server [SHARE]     SHARE of the free memory goes to the KV cache: 0.97 fails, 0.7 works
 *
 * It knows nothing about vramtrace. Its function names are enough for the generic stage rules. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)
#define LAYERS 32
#define GRAPHS 16

static void check(cudaError_t result, const char *what)
{
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "toy_server: %s: %s\n", what, cudaGetErrorString(result));
    exit(1);
}

static void *allocate(size_t bytes)
{
    void *pointer = NULL;
    check(cudaMalloc(&pointer, bytes), "cudaMalloc");
    return pointer;
}

/* Rounded down to the driver's granularity. */
static size_t share_of_free_memory(double share)
{
    size_t free_bytes = 0, total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
    return (size_t)((double)free_bytes * share) / (2 * MIB) * (2 * MIB);
}

void load_weights(void)
{
    size_t layer_bytes = share_of_free_memory(0.6 / LAYERS);
    for (int layer = 0; layer < LAYERS; layer++)
        allocate(layer_bytes);
}

void create_workspace(void)
{
    allocate(256 * MIB);
}

void allocate_kv_cache(double share)
{
    size_t layer_bytes = share_of_free_memory(share / LAYERS);
    for (int layer = 0; layer < LAYERS; layer++)
        allocate(layer_bytes);
}

void capture_graphs(size_t bytes_each)
{
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
    for (int i = 0; i < GRAPHS; i++) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "begin capture");
        check(cudaMemsetAsync(allocate(bytes_each), 0, bytes_each, stream), "cudaMemsetAsync");
        check(cudaStreamEndCapture(stream, &graph), "end capture");
        check(cudaGraphInstantiate(&executable, graph, 0), "cudaGraphInstantiate");
    }
}

int main(int argc, char **argv)
{
    double share = argc > 1 ? atof(argv[1]) : 0.97;
    setvbuf(stdout, NULL, _IOLBF, 0);
    size_t graph_bytes = share_of_free_memory(0.003);
    puts("toy_server: loading weights");
    load_weights();
    create_workspace();
    printf("toy_server: giving %.0f%% of the free memory to the KV cache\n", share * 100);
    allocate_kv_cache(share);
    puts("toy_server: capturing CUDA graphs");
    capture_graphs(graph_bytes);
    puts("toy_server: ready");
    return 0;
}
