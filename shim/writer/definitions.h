/* Writes each string, frame, node and site just before the first record of a chunk that uses it. */
#ifndef VT_DEFINITIONS_H
#define VT_DEFINITIONS_H

#include "common/stacks.h"
#include "shim/guard.h"

/* One flag for each id: whether the current chunk has it. */
struct vt_definitions {
    struct vt_table strings, frames, nodes, sites;
};

static inline bool vt_definitions_have_site(const struct vt_definitions *written, uint64_t site)
{
    return site < written->sites.capacity && ((const bool *)written->sites.items)[site];
}

/* Writes what `event` refers to. False when memory runs out. */
bool vt_definitions_write(struct vt_locked locked, struct vt_definitions *written,
                          const struct vt_stacks *stacks, const struct vt_event *event);
void vt_definitions_forget(struct vt_definitions *written);

#endif
