/* Whether the questions that hooks ask the driver have side effects. */
#include <stdio.h>

#include "tests/gpu/probe/probe.h"

static CUdeviceptr pooled;
static CUstream stream;

static CUresult ask_context(void)
{
    CUcontext context;
    CUdevice device;
    unsigned flags;
    int active;
    return cuCtxGetCurrent(&context) | cuCtxGetDevice(&device) |
           cuDevicePrimaryCtxGetState(0, &flags, &active);
}

static CUresult ask_memory_info(void)
{
    size_t free_bytes, total;
    return cuMemGetInfo(&free_bytes, &total);
}

static CUresult ask_pool(void)
{
    CUmemoryPool pool;
    cuuint64_t bytes;
    CUresult result = cuDeviceGetMemPool(&pool, 0);
    return result ? result
                  : cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes);
}

static CUresult ask_graph_memory(void)
{
    cuuint64_t bytes;
    return cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes);
}

static CUresult ask_pointer(void)
{
    CUmemoryPool pool;
    CUdeviceptr base;
    size_t bytes;
    int device;
    return cuPointerGetAttribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, pooled) |
           cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pooled) |
           cuMemGetAddressRange(&base, &bytes, pooled);
}

static CUresult ask_stream(void)
{
    CUstreamCaptureStatus status;
    return cuStreamIsCapturing(stream, &status);
}

static const struct {
    const char *subject;
    CUresult (*ask)(void);
} queries[] = {
    {"the context", ask_context},       {"memory info", ask_memory_info}, {"a pool", ask_pool},
    {"graph memory", ask_graph_memory}, {"a pointer", ask_pointer},       {"a stream", ask_stream},
};

static bool has_context(void)
{
    CUcontext context = NULL;
    unsigned flags;
    int active = 0;
    MUST(cuDevicePrimaryCtxGetState(0, &flags, &active));
    MUST(cuCtxGetCurrent(&context));
    return active || context;
}

/* The capture is in the strictest mode; `mode` is the asking thread's own. */
static int count_disturbed_captures(CUstreamCaptureMode mode)
{
    int disturbed = 0;
    for (size_t i = 0; i < COUNT(queries); i++) {
        CUgraph graph;
        MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        MUST(cuMemsetD8Async(pooled, 0, 256, stream));
        MUST(cuThreadExchangeStreamCaptureMode(&mode));
        CUresult asked = queries[i].ask();
        MUST(cuThreadExchangeStreamCaptureMode(&mode));
        CUresult ended = cuStreamEndCapture(stream, &graph);
        if (asked || ended)
            printf("in mode %d, asking about %s gave %d and the capture %d\n", mode,
                   queries[i].subject, asked, ended);
        disturbed += asked || ended;
    }
    return disturbed;
}

void probe_queries(void)
{
    MUST(cuInit(0));
    for (size_t i = 0; i < COUNT(queries) && !has_context(); i++) {
        queries[i].ask();
        if (has_context())
            printf("asking about %s made a context\n", queries[i].subject);
    }
    figure("queries", COUNT(queries));
    figure("made_context", has_context());

    open_context();
    stream = new_stream();
    MUST(cuMemAllocAsync(&pooled, MIB, stream));
    MUST(cuStreamSynchronize(stream));
    figure("disturbed_relaxed", count_disturbed_captures(CU_STREAM_CAPTURE_MODE_RELAXED));
    figure("disturbed_global", count_disturbed_captures(CU_STREAM_CAPTURE_MODE_GLOBAL));
}
