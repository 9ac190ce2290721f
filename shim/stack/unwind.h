/* Native stacks: through libunwind, loaded privately, or else the compiler's slower unwinder. */
#ifndef VT_UNWIND_H
#define VT_UNWIND_H

#include <stdbool.h>

#include "shim/guard.h"

/* Fills `addresses` with return addresses, innermost first, and returns how many. */
int vt_unwind(const struct vt_guard *guard, void **addresses, int capacity);

void vt_unwind_before_fork(void);
void vt_unwind_after_fork(bool in_child);

#endif
