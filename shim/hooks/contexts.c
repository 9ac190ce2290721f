/* A context costs hundreds of MiB, and takes its allocations with it when it ends. */
#include <stdatomic.h>

#include "shim/device/driver.h"
#include "shim/device/sampler.h"
#include "shim/hooks/handlers.h"
#include "shim/model.h"

static _Atomic uint64_t primaries[VT_MAX_DEVICES];

static bool is_device(int device)
{
    return device >= 0 && device < VT_MAX_DEVICES;
}

void vt_before_context(struct vt_call *call, int device)
{
    /* This fails, as the call will, before cuInit and in a child forked after it. */
    unsigned char uuid[16];
    call->measurement.device = device;
    if (!vt_driver_uuid(device, uuid))
        return;
    vt_model_on_context(&call->guard);
    if (!vt_sampler_knows(device))
        vt_sampler_take(&call->guard, device, VT_SAMPLE_BASELINE);
    vt_measure_start(call, device);
}

void vt_after_context(struct vt_call *call, uint64_t context)
{
    vt_after_measured(call, VT_BLOCK_CONTEXT, context);
    if (call->result != CU_OK)
        return;
    vt_kernels_notice_context(context);
    vt_sampler_take(&call->guard, call->measurement.device, 0);
}

void vt_after_context_end(struct vt_call *call, uint64_t context)
{
    if (call->result != CU_OK)
        return;
    vt_driver_end_captures(context);
    vt_forget_kernels();
    struct vt_locked locked = vt_lock(&call->guard);
    vt_blocks_end_context(locked, context, call->serial);
    vt_unlock(locked);
}

void vt_before_primary(struct vt_call *call, int device)
{
    call->measurement.device = -1;
    if (is_device(device) && !vt_driver_primary_is_active(device))
        vt_before_context(call, device);
}

void vt_after_primary(struct vt_call *call, uint64_t context, int device)
{
    if (!is_device(device))
        return;
    if (context)
        vt_kernels_notice_context(context);
    /* Of the threads that race to create it, only one may count it. */
    bool first = !context || atomic_exchange(&primaries[device], context) != context;
    if (first && call->measurement.device == device)
        vt_after_context(call, context);
}

void vt_after_primary_end(struct vt_call *call, int device, bool reset)
{
    if (call->result == CU_OK && is_device(device) &&
        (reset || !vt_driver_primary_is_active(device)))
        vt_after_context_end(call, atomic_exchange(&primaries[device], 0));
}

/* Larger thread stacks and heaps are part of the context. */
void vt_after_limit(struct vt_call *call)
{
    if (call->result == CU_OK)
        vt_measure_into_context(call, false);
    else
        vt_record_result(call, (struct vt_key){0}, (struct vt_block){.kind = VT_BLOCK_CONTEXT}, -1);
}
