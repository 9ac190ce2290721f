/* Gives each distinct pair of Python and native stack a site id. Call these unlocked.
 * Once the tables are full, a new stack gets a site that has only its stage and phase. */
#ifndef VT_SITES_H
#define VT_SITES_H

#include <stdint.h>

#include "shim/guard.h"
#include "shim/stack/frame.h"

/* The calling thread's stacks, both exact. */
uint32_t vt_site_here(const struct vt_guard *guard);
/* Failures, and stacks from elsewhere, have some room in the tables set aside. */
uint32_t vt_site_of_failure(const struct vt_guard *guard);

/* Cheap enough for every tensor: the native stack is taken only once for each Python
 * stack and `depth`, an address in the hook's frame. Different native paths from one Python line
 * almost always reach the hook at different depths. */
uint32_t vt_site_remembered(const struct vt_guard *guard, const void *depth);
/* What that returned a short while ago, or else 0. Takes no lock, and may follow vt_enter_briefly.
 */
uint32_t vt_site_recent(const void *depth);

/* For stacks that come from elsewhere: adds frames from the outermost, under `parent` (0 at
 * first), then makes a site of the last node. */
uint32_t vt_site_add_frame(const struct vt_guard *guard, uint32_t parent,
                           const struct vt_frame_text *text);
uint32_t vt_site_of_python_stack(const struct vt_guard *guard, uint32_t node);

uint32_t vt_site_string(struct vt_locked locked, const char *text);

void vt_sites_after_fork(void);

#endif
