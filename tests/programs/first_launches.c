/* Launches many kernels for the first time while another thread allocates and frees, and dies. */
#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

static CUcontext context;
static atomic_int rounds;
static atomic_bool done;

static void *allocate_and_free(void *unused)
{
    CUdeviceptr address;
    for (cuCtxSetCurrent(context); !done; rounds++)
        if (cuMemAlloc(&address, (size_t)(1 + rounds % 7) << 21) || cuMemFree(address))
            abort();
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        pthread_create(&thread, NULL, allocate_and_free, NULL))
        return 1;
    /* The simulator takes any handle for a kernel. */
    for (uintptr_t kernel = 1; kernel < 8000; kernel++) {
        while (rounds < (int)kernel)
            ;
        if (cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
            return 1;
    }
    done = true;
    pthread_join(thread, NULL);
    raise(SIGKILL);
}
