/* How allocations, virtual memory, pools and graphs' allocation nodes are backed. */
#include <signal.h>

#include "tests/gpu/probe/probe.h"

#define SMALL_COUNT 64
#define SMALL_BYTES 4096
#define HANDLE_ROUNDS 16
#define POOLED_BYTES (200 * MIB)
#define NODE_BYTES (128 * MIB)

static const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location.type = CU_MEM_LOCATION_TYPE_DEVICE};

static void unmap_two_at_once(size_t each)
{
    CUdeviceptr base;
    MUST(cuMemAddressReserve(&base, 2 * each, 0, 0, 0));
    for (size_t i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle handle;
        MUST(cuMemCreate(&handle, each, &on_device, 0));
        MUST(cuMemMap(base + i * each, each, 0, handle, 0));
        MUST(cuMemRelease(handle));
    }
    CUmemAccessDesc access = {on_device.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    MUST(cuMemSetAccess(base, 2 * each, &access, 1));
    growth();
    figure("mapped", (int64_t)(2 * each));
    figure("unmap_code", cuMemUnmap(base, 2 * each));
    figure("unmap_freed", -growth());
}

static void count_reused_handles(size_t bytes)
{
    CUmemGenericAllocationHandle handles[HANDLE_ROUNDS];
    int reused = 0;
    for (int i = 0; i < HANDLE_ROUNDS; i++) {
        MUST(cuMemCreate(&handles[i], bytes, &on_device, 0));
        MUST(cuMemRelease(handles[i]));
        int first = 0;
        while (handles[first] != handles[i])
            first++;
        reused += first < i;
    }
    figure("handles", HANDLE_ROUNDS);
    figure("handles_reused", reused);
}

void probe_granules(void)
{
    size_t granule;
    CUdeviceptr address;
    open_context();
    MUST(cuMemGetAllocationGranularity(&granule, &on_device, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    figure("granule", (int64_t)granule);
    growth();
    for (int i = 0; i < SMALL_COUNT; i++)
        MUST(cuMemAlloc(&address, SMALL_BYTES));
    figure("small_count", SMALL_COUNT);
    figure("small_growth", growth());
    unmap_two_at_once(16 * granule);
    count_reused_handles(granule);
}

static int64_t pool_reserve(void)
{
    CUmemoryPool pool;
    cuuint64_t bytes = 0;
    MUST(cuDeviceGetMemPool(&pool, 0));
    MUST(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes));
    return (int64_t)bytes;
}

static int64_t graph_reserve(CUstream stream)
{
    cuuint64_t bytes = 0;
    MUST(cuStreamSynchronize(stream));
    MUST(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &bytes));
    return (int64_t)bytes;
}

static void run_allocation_node(CUstream stream)
{
    CUdeviceptr address;
    CUgraph graph;
    CUgraphExec executable;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(cuMemAllocAsync(&address, NODE_BYTES, stream));
    MUST(cuMemsetD8Async(address, 0, NODE_BYTES, stream));
    MUST(cuMemFreeAsync(address, stream));
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    figure("node", NODE_BYTES);
    figure("reserve_at_instantiation", graph_reserve(stream));
    growth();
    MUST(cuGraphUpload(executable, stream));
    figure("reserve_at_upload", graph_reserve(stream));
    MUST(cuGraphLaunch(executable, stream));
    figure("reserve_at_launch", graph_reserve(stream));
    figure("node_growth", growth());
}

/* Ends by SIGKILL, with both reserves held, so that a trace shows the same moment as the figures.
 */
void probe_pools(void)
{
    CUdeviceptr address;
    open_context();
    CUstream stream = new_stream();
    growth();
    MUST(cuMemAllocAsync(&address, POOLED_BYTES, stream));
    MUST(cuStreamSynchronize(stream));
    figure("pool_reserve", pool_reserve());
    figure("pool_growth", growth());
    run_allocation_node(stream);
    raise(SIGKILL);
}
