/* A CUDA driver whose memory is the heap's. One call of it is one event for vramtrace and for a
 * heap profiler alike, and it costs so little that what they add stands out. */
#include <stdint.h>
#include <stdlib.h>

#define OUT_OF_MEMORY 2
#define CARD_BYTES (UINT64_C(24) << 30)

static char context;

int cuInit(unsigned flags)
{
    return (int)flags;
}

int cuDevicePrimaryCtxRetain(void **out, int device)
{
    *out = &context;
    return device;
}

int cuCtxSetCurrent(void *current)
{
    return current != &context;
}

int cuCtxGetCurrent(void **out)
{
    *out = &context;
    return 0;
}

int cuCtxGetDevice(int *device)
{
    return *device = 0;
}

int cuMemGetInfo_v2(uint64_t *free_bytes, uint64_t *total_bytes)
{
    *free_bytes = *total_bytes = CARD_BYTES;
    return 0;
}

int cuMemAlloc_v2(void **address, size_t bytes)
{
    *address = bytes < CARD_BYTES ? malloc(bytes) : NULL;
    return *address ? 0 : OUT_OF_MEMORY;
}

int cuMemFree_v2(void *address)
{
    free(address);
    return 0;
}
