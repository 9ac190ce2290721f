/* A library for hosts to load with RTLD_LOCAL, built once for each CUDA runtime. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>

int plugin_allocate(size_t bytes)
{
    void *pointer;
    return cudaMalloc(&pointer, bytes);
}

/* Both searches depend on who calls dlsym: only this library's scope holds the runtime. */
int plugin_finds_its_runtime(void)
{
    return dlsym(RTLD_NEXT, "cudaGetDevice") && dlsym(RTLD_DEFAULT, "cudaGetDevice");
}
