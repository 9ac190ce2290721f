/* Another preloaded library that wraps allocations, at both levels and in both usual ways. */
#include <dlfcn.h>
#include <stdio.h>

int cudaMalloc(void **out, size_t bytes)
{
    int (*next)(void **, size_t) = dlsym(RTLD_NEXT, "cudaMalloc");
    puts("interposed cudaMalloc");
    return next(out, bytes);
}

int cuMemAlloc_v2(void **out, size_t bytes)
{
    int (*real)(void **, size_t) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2");
    puts("interposed cuMemAlloc");
    return real(out, bytes);
}
