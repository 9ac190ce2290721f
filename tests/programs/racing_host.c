/* Threads that go through every lock and table of the shim at once, for ThreadSanitizer. Each ends
 * holding 2 MiB of weights. With an argument they also race on a counter, which it must report. */
#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/programs/c10.h"

#include "vramtrace/vramtrace.h"

#define THREADS 4
#define ROUNDS 200
#define TENSORS 200
#define BLOCK_BYTES (2 << 20)

static pthread_barrier_t meeting;
static bool races;
static volatile int unguarded;

static void check(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "racing_host: %s failed\n", what);
        abort();
    }
}

/* Random sizes and addresses, so that the trace fills and wraps. */
static void use_tensors(CUdeviceptr block, unsigned *seed)
{
    for (int i = 0; i < TENSORS; i++) {
        CUdeviceptr address = block + (CUdeviceptr)(rand_r(seed) % 2048) * 512;
        long bytes = 1 + rand_r(seed) % 65536;
        c10_report_usage(address, bytes, 0, 0, C10_GPU(0));
        c10_report_usage(address, -bytes, 0, 0, C10_GPU(0));
    }
}

static void *work(void *seed)
{
    CUcontext context;
    CUdeviceptr block, refused;
    pthread_barrier_wait(&meeting);
    if (races)
        unguarded++;
    check(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context), "a context");
    for (int round = 0; round < ROUNDS; round++) {
        vramtrace_begin(round % 2 ? "kv_cache" : "activations");
        check(!cuMemAlloc(&block, BLOCK_BYTES), "cuMemAlloc");
        use_tensors(block, seed);
        if (round % 50 == 0)
            check(cuMemAlloc(&refused, 1ULL << 40) == CUDA_ERROR_OUT_OF_MEMORY, "running out");
        check(!cuMemFree(block), "cuMemFree");
        vramtrace_end();
    }
    vramtrace_begin("weights");
    check(!cuMemAlloc(&block, BLOCK_BYTES), "cuMemAlloc");
    vramtrace_end();
    pthread_barrier_wait(&meeting);
    pause(); /* libunwind's destructor for a thread would run after the sanitizer's own */
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t threads[THREADS];
    static unsigned seeds[THREADS];
    races = argc > 1;
    check(!cuInit(0) && !pthread_barrier_init(&meeting, NULL, THREADS + 1), "cuInit");
    for (unsigned i = 0; i < THREADS; i++) {
        seeds[i] = i;
        check(!pthread_create(&threads[i], NULL, work, &seeds[i]), "pthread_create");
    }
    pthread_barrier_wait(&meeting); /* they start together */
    pthread_barrier_wait(&meeting); /* and have finished */
    return 0;
}
