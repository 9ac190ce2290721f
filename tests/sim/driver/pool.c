/*
 * Stream-ordered pools. The card is charged for a pool's reserve, which grows in steps and
 * shrinks on a trim, or to the release threshold at a synchronisation. Pools do not fragment.
 */
#include "driver/driver.h"

#include <string.h>

enum { MAX_POOLS = 256 };

struct CUmemPoolHandle_st {
    bool open;
    CUdevice device;
    enum account account;
    uint64_t used, used_high, reserved, reserved_high, threshold;
};

/* The first MAX_CARDS are the default pools. A destroyed pool keeps its slot while it is used. */
static struct CUmemPoolHandle_st pools[MAX_POOLS];
static CUmemoryPool chosen[MAX_CARDS];

void pools_forget(void)
{
    memset(pools, 0, sizeof pools);
    memset(chosen, 0, sizeof chosen);
}

static bool is_open(CUmemoryPool pool)
{
    return (uintptr_t)pool - (uintptr_t)pools < sizeof pools && pool->open;
}

static CUmemoryPool default_pool(CUdevice device)
{
    pools[device].open = true;
    pools[device].device = device;
    return &pools[device];
}

static CUmemoryPool current_pool(CUdevice device)
{
    return chosen[device] ? chosen[device] : default_pool(device);
}

static void trim(CUmemoryPool pool, uint64_t keep)
{
    if (keep >= pool->reserved)
        return;
    keep = round_up(keep > pool->used ? keep : pool->used, POOL_STEP);
    if (keep >= pool->reserved)
        return;
    ledger_refund(pool->device, pool->account, pool->reserved - keep, 0);
    pool->reserved = keep;
}

void pools_synchronize(void)
{
    for (int i = 0; i < MAX_POOLS; i++)
        trim(&pools[i], pools[i].threshold);
}

void pool_release(CUmemoryPool pool, size_t size)
{
    pool->used -= size;
    if (!pool->open)
        trim(pool, 0);
}

static CUresult take(CUmemoryPool pool, size_t size)
{
    uint64_t needed = round_up(pool->used + size, POOL_STEP);
    if (needed > pool->reserved) {
        TRY(ledger_charge(pool->device, pool->account, needed - pool->reserved, 0));
        pool->reserved = needed;
    }
    pool->used += size;
    if (pool->used > pool->used_high)
        pool->used_high = pool->used;
    if (pool->reserved > pool->reserved_high)
        pool->reserved_high = pool->reserved;
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    REQUIRE(address && is_open(pool));
    CUgraph graph;
    TRY(capture_graph(stream, &graph));
    if (size == 0) {
        *address = 0;
        return CUDA_SUCCESS;
    }
    if (graph)
        return graph_memory_add(graph, pool->device, size, address);
    CUdeviceptr base = address_reserve(size, GRANULE, pool->account == PINNED);
    if (!base)
        return ledger_failure(pool->device);
    CUresult result = take(pool, size);
    if (result != CUDA_SUCCESS) {
        address_release(base, size);
        return result;
    }
    struct allocation *allocation = allocation_add(POOL_MEMORY, base, size);
    allocation->pool = pool;
    allocation->device = pool->device;
    *address = base;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    ENTER_CONTEXT();
    return allocate(address, size, current_pool(context_current()->device), stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    ENTER_CONTEXT();
    return allocate(address, size, pool, stream);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    ENTER_CONTEXT();
    if (!address)
        return CUDA_SUCCESS;
    CUgraph graph;
    TRY(capture_graph(stream, &graph));
    if (graph)
        return graph_memory_remove(graph, address);
    struct allocation *allocation = allocation_at(address);
    REQUIRE(allocation && allocation->kind != PINNED_MEMORY &&
            allocation->kind != REGISTERED_MEMORY);
    allocation_free(allocation);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER();
    TRY(device_check(device));
    *pool = default_pool(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER();
    TRY(device_check(device));
    *pool = current_pool(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    ENTER();
    TRY(device_check(device));
    REQUIRE(is_open(pool) && pool->device == device);
    chosen[device] = pool;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    ENTER();
    REQUIRE(pool && properties);
    bool on_device = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    CUdevice device = on_device ? properties->location.id : 0;
    TRY(device_check(device));
    for (int i = MAX_CARDS; i < MAX_POOLS; i++) {
        if (!pools[i].open && !pools[i].used) {
            pools[i] = (struct CUmemPoolHandle_st){
                .open = true, .device = device, .account = on_device ? ALLOCATED : PINNED};
            *pool = &pools[i];
            return CUDA_SUCCESS;
        }
    }
    return ledger_failure(device);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    ENTER();
    REQUIRE(is_open(pool) && pool >= &pools[MAX_CARDS]);
    if (chosen[pool->device] == pool)
        chosen[pool->device] = NULL;
    pool->open = false;
    trim(pool, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep)
{
    ENTER();
    REQUIRE(is_open(pool));
    trim(pool, keep);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER();
    REQUIRE(is_open(pool) && value && attribute > 0 && attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH);
    const uint64_t sizes[] = {
        [CU_MEMPOOL_ATTR_RELEASE_THRESHOLD] = pool->threshold,
        [CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = pool->reserved,
        [CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] = pool->reserved_high,
        [CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = pool->used,
        [CU_MEMPOOL_ATTR_USED_MEM_HIGH] = pool->used_high,
    };
    if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(int *)value = 1; /* every reuse policy is on */
    else
        memcpy(value, &sizes[attribute], sizeof sizes[0]);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER();
    REQUIRE(is_open(pool) && value);
    if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        memcpy(&pool->threshold, value, sizeof pool->threshold);
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        pool->reserved_high = pool->reserved;
    else if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        pool->used_high = pool->used;
    else
        REQUIRE(attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
    return CUDA_SUCCESS;
}
