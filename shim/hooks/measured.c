/* Contexts, modules and instantiated graphs take memory without saying how much, so the card is
 * read before and after. No lock spans the call, since that could deadlock the program: what its
 * other threads allocate meanwhile is subtracted, and any error left shows as untracked. */
#include "common/vocabulary.h"
#include "shim/device/driver.h"
#include "shim/device/sampler.h"
#include "shim/hooks/handlers.h"
#include "shim/writer/journal.h"

/* Above this, it is worth the cost of asking whether a neighbour took the memory instead. */
#define SUSPICIOUS_BYTES (32 * VT_MIB)

static uint64_t tracked_bytes(struct vt_call *call, int device)
{
    struct vt_locked locked = vt_lock(&call->guard);
    uint64_t bytes = vt_journal_ledger(locked)->usage[device].driver_bytes;
    vt_unlock(locked);
    return bytes;
}

void vt_measure_start(struct vt_call *call, int device)
{
    struct vt_measurement *measurement = &call->measurement;
    measurement->device = device;
    measurement->activity = vt_call_activity();
    measurement->started = vt_sampler_used(&call->guard, device, &measurement->used);
    if (measurement->started)
        measurement->tracked = tracked_bytes(call, device);
}

int64_t vt_measure_finish(struct vt_call *call)
{
    const struct vt_measurement *before = &call->measurement;
    uint64_t used, own;
    if (call->result != CU_OK || !vt_sampler_knows(before->device))
        return 0;
    /* The first context is all that the process holds, whatever else happens on the card. */
    if (!tracked_bytes(call, before->device) && vt_sampler_own(&call->guard, before->device, &own))
        return (int64_t)own;
    if (!before->started || !vt_sampler_used(&call->guard, before->device, &used))
        return 0;
    uint64_t tracked = tracked_bytes(call, before->device);
    int64_t change = (int64_t)(used - before->used) - (int64_t)(tracked - before->tracked);
    if (change <= (int64_t)SUSPICIOUS_BYTES ||
        !vt_sampler_own(&call->guard, before->device, &own) || own < tracked)
        return change;
    int64_t unexplained = (int64_t)(own - tracked);
    return unexplained < change ? unexplained : change;
}

void vt_before_measured(struct vt_call *call)
{
    vt_measure_start(call, vt_driver_device());
}

void vt_after_measured(struct vt_call *call, enum vt_block_kind kind, uint64_t handle)
{
    int64_t bytes = vt_measure_finish(call);
    struct vt_block block = {.kind = kind, .size = bytes > 0 ? (uint64_t)bytes : 0};
    if (block.size || call->result != CU_OK || kind == VT_BLOCK_CONTEXT)
        vt_record_result(call, (struct vt_key){kind, handle}, block, call->measurement.device);
}

void vt_measure_into_context(struct vt_call *call, bool only_if_alone)
{
    int64_t change = call->measurement.started ? vt_measure_finish(call) : 0;
    if (!change || (only_if_alone && !vt_call_was_alone(call->measurement.activity)))
        return;
    struct vt_key key = {VT_BLOCK_CONTEXT, (uintptr_t)vt_driver_context()};
    struct vt_locked locked = vt_lock(&call->guard);
    const struct vt_block *context = vt_blocks_find(locked, key);
    if (context && (int64_t)context->size + change > 0)
        vt_blocks_resize(locked, key, context->size + (uint64_t)change);
    vt_unlock(locked);
}
