/* Built for each CUDA runtime, with another name for the function that allocates. */
#include <cuda_runtime_api.h>
#include <stdio.h>

void plugin_is_loading(void); /* the host's */

static void *scratch;

__attribute__((constructor)) static void on_load(void)
{
    plugin_is_loading();
}

__attribute__((destructor)) static void on_unload(void)
{
    printf("plugin unloaded: %d\n", scratch ? (int)cudaFree(scratch) : -1);
}

int ALLOCATE(void **out, size_t bytes)
{
    return cudaMalloc(out, bytes);
}

void plugin_run(size_t bytes)
{
    void *kept;
    int result = ALLOCATE(&kept, bytes) | ALLOCATE(&scratch, 64 << 20);
    ALLOCATE(&kept, (size_t)1 << 42);
    /* Only the runtime that took the call knows that it failed. */
    printf("plugin: %d, then %d\n", result, cudaGetLastError());
}
