/* Graphs cost memory three ways: what is allocated during the capture, the instantiated graph
 * itself, and the device's reserve for allocation nodes, which is backed at upload or launch. */
#include <stdatomic.h>

#include "shim/device/driver.h"
#include "shim/device/sampler.h"
#include "shim/hooks/handlers.h"
#include "shim/stack/sites.h"

/* Until a graph has an allocation node, launches need not ask about the reserve. */
static atomic_bool has_allocation_nodes;

static void record_failure(struct vt_call *call, enum vt_block_kind kind)
{
    if (call->result != CU_OK)
        vt_record_result(call, (struct vt_key){0}, (struct vt_block){.kind = kind}, -1);
}

void vt_after_capture_begin(struct vt_call *call)
{
    if (call->result == CU_OK)
        vt_driver_count_capture(+1);
}

void vt_after_capture_end(struct vt_call *call)
{
    int result = call->result; /* a capture that failed ends too; a mistaken call ends nothing */
    if (result != CU_INVALID_VALUE && result != CU_INVALID_HANDLE && result != CU_ILLEGAL_STATE &&
        result != CU_CAPTURE_UNMATCHED && result != CU_CAPTURE_WRONG_THREAD)
        vt_driver_count_capture(-1);
    record_failure(call, VT_BLOCK_GRAPH);
}

void vt_expect_graph_memory(void)
{
    has_allocation_nodes = true;
}

static void read_reserves(struct vt_call *call)
{
    for (int device = 0; has_allocation_nodes && device < VT_MAX_DEVICES; device++) {
        struct vt_block block = {.kind = VT_BLOCK_GRAPH_MEMORY, .device = (uint64_t)device};
        struct vt_key key = {VT_BLOCK_GRAPH_MEMORY, (uint64_t)device + 1};
        if (!vt_sampler_knows(device) || !vt_driver_graph_reserve(device, &block.size))
            continue;
        struct vt_locked locked = vt_lock(&call->guard);
        bool known = vt_blocks_find(locked, key);
        vt_blocks_resize(locked, key, block.size);
        vt_unlock(locked);
        if (known || !block.size)
            continue;
        block.site = vt_site_here(&call->guard);
        locked = vt_lock(&call->guard);
        vt_blocks_add(locked, key, 0, block);
        vt_unlock(locked);
    }
}

void vt_after_instantiate(struct vt_call *call, uint64_t graph)
{
    read_reserves(call); /* first, so that an upload's share is not measured as the graph's */
    vt_after_measured(call, VT_BLOCK_GRAPH, graph);
}

void vt_after_graph_work(struct vt_call *call)
{
    read_reserves(call);
    record_failure(call, VT_BLOCK_GRAPH_MEMORY);
}
