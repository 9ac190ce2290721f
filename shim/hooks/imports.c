/* Another process's memory. It is charged to its owner, and only listed here. */
#include "shim/device/driver.h"
#include "shim/hooks/handlers.h"

static void record(struct vt_call *call, struct vt_key key, uint64_t size)
{
    vt_record_result(call, key, (struct vt_block){.kind = VT_BLOCK_IMPORTED, .size = size}, -1);
}

void vt_before_release(struct vt_call *call, enum vt_block_kind space, uint64_t value)
{
    struct vt_locked locked = vt_lock(&call->guard);
    vt_blocks_expect_release(locked, (struct vt_key){space, value});
    vt_unlock(locked);
}

void vt_after_import(struct vt_call *call, enum vt_block_kind space, uint64_t value)
{
    if (call->result != CU_OK)
        return;
    /* Importing a handle again may return the same value, to be released once more. */
    struct vt_key key = {space, value};
    struct vt_locked locked = vt_lock(&call->guard);
    bool known = space != VT_BLOCK_DEVICE && vt_blocks_retain(locked, key);
    vt_unlock(locked);
    if (!known)
        record(call, key, space == VT_BLOCK_PHYSICAL ? 0 : vt_driver_size_of(value));
}

void vt_after_external_import(struct vt_call *call, uint64_t handle,
                              const struct cu_external_memory *memory)
{
    if (call->result == CU_OK)
        record(call, (struct vt_key){VT_BLOCK_IMPORTED, handle}, memory->size);
}
