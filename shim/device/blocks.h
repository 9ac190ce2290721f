/* Which of the driver's pointers and handles stands for which block, and when each block ends.
 *
 * A free is recorded after it succeeds, because a refused one must change nothing. By then another
 * thread may have been given the same pointer, so a free names the `serial` from before its call
 * and spares anything newer; and a new block retires any old one that still has its key. */
#ifndef VT_BLOCKS_H
#define VT_BLOCKS_H

#include "common/event.h"
#include "shim/guard.h"

/* Handles of different types may have equal values, so each family has its own `space`: the kind
 * of its blocks, or VT_BLOCK_DEVICE for all that cuMemFree accepts. */
struct vt_key {
    enum vt_block_kind space;
    uint64_t value;
};

uint64_t vt_blocks_serial(void);

/* `context` is the one whose teardown frees the block, or 0. Returns the block's id. */
uint64_t vt_blocks_add(struct vt_locked locked, struct vt_key key, uint64_t context,
                       struct vt_block block);
/* NULL if the key is unknown. The pointer lasts until the next change. */
const struct vt_block *vt_blocks_find(struct vt_locked locked, struct vt_key key);
void vt_blocks_resize(struct vt_locked locked, struct vt_key key, uint64_t size);
/* Says that a call to drop a reference has begun: the driver may reuse the key at any moment. */
void vt_blocks_expect_release(struct vt_locked locked, struct vt_key key);
/* Says that the driver refused that call. */
void vt_blocks_cancel_release(struct vt_locked locked, struct vt_key key);
/* Adds a reference to a key that is known, and not on its way out. */
bool vt_blocks_retain(struct vt_locked locked, struct vt_key key);
/* Drops a reference. The block ends when it has none, and no mapping or slice keeps it. */
void vt_blocks_release(struct vt_locked locked, struct vt_key key, uint64_t serial);
void vt_blocks_end_context(struct vt_locked locked, uint64_t context, uint64_t serial);

void vt_blocks_map(struct vt_locked locked, uint64_t address, uint64_t size, uint64_t handle);
void vt_blocks_unmap(struct vt_locked locked, uint64_t address, uint64_t size, uint64_t serial);
/* Makes `handle` one more reference to the block mapped at `address`. */
void vt_blocks_retain_mapped(struct vt_locked locked, uint64_t address, uint64_t handle);

/* Copies up to `room` of a space's keys, and returns how many. */
size_t vt_blocks_keys(struct vt_locked locked, enum vt_block_kind space, uint64_t *values,
                      size_t room);

void vt_blocks_after_fork(void);

#endif
