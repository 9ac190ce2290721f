/* Each way of holding GPU memory, for random_calls.c. */
#include <stdlib.h>

#include "tests/programs/random_calls.h"

#define PAGE ((size_t)2 << 20)

__typeof__(cuMemAllocAsync) cuMemAllocAsync_ptsz;
__typeof__(cuMemFreeAsync) cuMemFreeAsync_ptsz;

/* From a byte to 512 MiB, so that the small cards of the test fill up now and then. */
static size_t any_size(struct worker *worker)
{
    return 1 + pick(worker, 1U << (10 + pick(worker, 20)));
}

static bool plain(struct worker *worker, struct held *held)
{
    size_t pitch;
    switch (pick(worker, 3)) {
    case 0:
        return OK(cuMemAlloc(&held->address, any_size(worker)));
    case 1:
        return OK(cuMemAllocPitch(&held->address, &pitch, 1 + pick(worker, 9000),
                                  1 + pick(worker, 900), 4));
    default:
        return OK(cuMemAllocManaged(&held->address, any_size(worker), CU_MEM_ATTACH_GLOBAL));
    }
}

static void free_plain(struct worker *worker, struct held *held)
{
    (void)worker;
    cuMemFree(held->address + 1); /* refused, so it must change nothing */
    OK(cuMemFree(held->address));
}

static bool pinned(struct worker *worker, struct held *held)
{
    size_t bytes = 1 + pick(worker, 1 << 20);
    if (pick(worker, 2))
        return OK(pick(worker, 2) ? cuMemAllocHost(&held->object, bytes)
                                  : cuMemHostAlloc(&held->object, bytes, 0));
    held->object = malloc(held->bytes = bytes);
    return OK(cuMemHostRegister(held->object, bytes, 0));
}

static void free_pinned(struct worker *worker, struct held *held)
{
    (void)worker;
    OK(held->bytes ? cuMemHostUnregister(held->object) : cuMemFreeHost(held->object));
    if (held->bytes)
        free(held->object);
}

static bool array(struct worker *worker, struct held *held)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        1 + pick(worker, 500), 1 + pick(worker, 500),
        pick(worker, 8),       pick(worker, 2) ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT,
        1U << pick(worker, 3), 0};
    CUDA_ARRAY_DESCRIPTOR flat = {shape.Width, shape.Height, shape.Format, shape.NumChannels};
    if ((held->bytes = pick(worker, 4)) > 1)
        return OK(cuMipmappedArrayCreate((CUmipmappedArray *)&held->object, &shape,
                                         (unsigned)held->bytes));
    return OK(held->bytes ? cuArray3DCreate((CUarray *)&held->object, &shape)
                          : cuArrayCreate((CUarray *)&held->object, &flat));
}

static void free_array(struct worker *worker, struct held *held)
{
    (void)worker;
    OK(held->bytes > 1 ? cuMipmappedArrayDestroy(held->object) : cuArrayDestroy(held->object));
}

/* Up to four handles side by side, each released at once except, sometimes, the last. */
static bool virtual(struct worker *worker, struct held *held)
{
    CUmemAllocationProp where = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, held->device}};
    if (!pick(worker, 5))
        where.location = (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    OK(cuMemAddressReserve(&held->address, 256 * PAGE, 0, 0, 0));
    for (unsigned parts = 1 + pick(worker, 4); parts--;) {
        size_t bytes = PAGE * (1 + pick(worker, 64));
        CUmemGenericAllocationHandle handle;
        if (!OK(cuMemCreate(&handle, bytes, &where, 0)))
            break;
        OK(cuMemMap(held->address + held->bytes, bytes, 0, handle, 0));
        held->bytes += bytes;
        if (!parts && pick(worker, 2))
            held->handle = handle;
        else
            OK(cuMemRelease(handle));
    }
    return true;
}

static void free_virtual(struct worker *worker, struct held *held)
{
    CUmemGenericAllocationHandle retained = 0;
    if (held->bytes && pick(worker, 2))
        OK(cuMemRetainAllocationHandle(&retained, (void *)(held->address + held->bytes - 1)));
    if (held->bytes)
        OK(cuMemUnmap(held->address, held->bytes));
    if (held->handle)
        OK(cuMemRelease(held->handle));
    if (retained && pick(worker, 16)) /* or leak it: the handle alone keeps the memory */
        OK(cuMemRelease(retained));
    OK(cuMemAddressFree(held->address, 256 * PAGE));
}

static bool pooled(struct worker *worker, struct held *held)
{
    if (pick(worker, 3))
        return OK((pick(worker, 2) ? cuMemAllocAsync
                                   : cuMemAllocAsync_ptsz)(&held->address, any_size(worker), NULL));
    CUmemPoolProps where = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, held->device}};
    CUmemoryPool pool;
    OK(cuMemPoolCreate(&pool, &where));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                             &(cuuint64_t){any_size(worker)}));
    held->object = pool;
    OK(cuMemAllocFromPoolAsync(&held->address, any_size(worker), pool, NULL));
    return true;
}

static void free_pooled(struct worker *worker, struct held *held)
{
    bool destroy_first = held->object && pick(worker, 2);
    if (destroy_first)
        OK(cuMemPoolDestroy(held->object));
    if (held->address)
        OK(pick(worker, 3)
               ? (pick(worker, 2) ? cuMemFreeAsync : cuMemFreeAsync_ptsz)(held->address, NULL)
               : cuMemFree(held->address));
    if (pick(worker, 2))
        OK(pick(worker, 2) ? cuStreamSynchronize(NULL) : cuCtxSynchronize());
    if (held->object && !destroy_first && pick(worker, 2))
        OK(cuMemPoolTrimTo(held->object, 0)); /* and the empty pool stays */
    else if (held->object && !destroy_first)
        OK(cuMemPoolDestroy(held->object));
}

static bool module(struct worker *worker, struct held *held)
{
    if ((held->bytes = pick(worker, 2)))
        return OK(cuModuleLoadData((CUmodule *)&held->object, "image"));
    return OK(cuLibraryLoadData((CUlibrary *)&held->object, "image", NULL, NULL, 0, NULL, NULL, 0));
}

static void free_module(struct worker *worker, struct held *held)
{
    (void)worker;
    OK(held->bytes ? cuModuleUnload(held->object) : cuLibraryUnload(held->object));
}

static bool graph(struct worker *worker, struct held *held)
{
    CUstream stream;
    CUgraph captured;
    CUdeviceptr node;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    if (pick(worker, 2) && OK(cuMemAllocAsync(&node, any_size(worker), stream)))
        OK(cuMemFreeAsync(node, stream));
    OK(cuStreamEndCapture(stream, &captured));
    bool made = OK(cuGraphInstantiate((CUgraphExec *)&held->object, captured, 0));
    if (made && pick(worker, 3))
        OK((pick(worker, 2) ? cuGraphLaunch : cuGraphUpload)(held->object, stream));
    OK(cuGraphDestroy(captured));
    OK(cuStreamDestroy(stream));
    return made;
}

static void free_graph(struct worker *worker, struct held *held)
{
    OK(cuGraphExecDestroy(held->object));
    if (pick(worker, 2))
        OK(cuDeviceGraphMemTrim(held->device));
}

/* A context of its own, left with things in it that only its end frees. */
static bool context(struct worker *worker, struct held *held)
{
    if (pick(worker, 4) || !OK(cuCtxCreate((CUcontext *)&held->object, NULL, 0, held->device)))
        return false;
    bool (*const fillers[])(struct worker *, struct held *) = {plain, array, pinned, module};
    for (size_t i = 0; i < sizeof fillers / sizeof *fillers; i++)
        fillers[i](worker, &(struct held){0});
    OK(cuCtxPopCurrent(NULL));
    return true;
}

static void free_context(struct worker *worker, struct held *held)
{
    (void)worker;
    OK(cuCtxDestroy(held->object));
}

const struct route routes[] = {
    {plain, free_plain, false},  {plain, free_plain, false},     {pinned, free_pinned, false},
    {array, free_array, false},  {virtual, free_virtual, false}, {pooled, free_pooled, false},
    {module, free_module, true}, {graph, free_graph, true},      {context, free_context, true},
};
const unsigned route_count = sizeof routes / sizeof *routes;
