/* Recognises a native stack that has been unwound before, at a tenth of the cost of unwinding it.
 *
 * A trail lists the words of the stack that an unwinder depends on, innermost first: each return
 * address, and each saved frame pointer. Where a word lies follows from the starting point and the
 * words before it. So if all are unchanged the stack is the same, exactly; and up to the first that
 * differs, we read only what an unwinder would. */
#ifndef VT_TRAILS_H
#define VT_TRAILS_H

#include <stdint.h>

#include "shim/guard.h"

/* The site of the stack from `frame` outwards, or 0. `key` covers all else that decides the site.
 * It becomes the key under which to learn this stack, or 0 if that is of no use. */
uint32_t vt_trails_follow(struct vt_locked locked, const void *frame, uint64_t *key);

/* Called from that frame, with the return addresses of an unwind from there. Takes the lock. */
void vt_trails_learn(const struct vt_guard *guard, uint64_t key, const void *frame,
                     void *const *addresses, int depth, uint32_t site);

void vt_trails_after_fork(void);

#endif
