/* Leaves a thread through a clean-up handler after a traced allocation. Built with -fexceptions,
 * that takes the C++ unwinder, and crashes if libunwind has displaced it. Also checks that a hook
 * leaves errno and dlerror as they were. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

static void say(void *text)
{
    puts(text);
}

static void *work(void *unused)
{
    void *pointer;
    pthread_cleanup_push(say, "cleaned up");
    cudaMalloc(&pointer, 1 << 20);
    printf("dlerror %s\n", dlerror() ? "set" : "clear");
    errno = EDOM;
    cudaMalloc(&pointer, (size_t)1 << 42);
    printf("errno %s\n", errno == EDOM ? "kept" : "changed");
    pthread_exit(unused);
    pthread_cleanup_pop(0);
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
        return 1;
    printf("libunwind %s, zstd %s\n", dlsym(RTLD_DEFAULT, "unw_backtrace") ? "global" : "private",
           dlsym(RTLD_DEFAULT, "ZSTD_compress2") ? "global" : "private");
    return 0;
}
