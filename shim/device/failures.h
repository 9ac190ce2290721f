/* Records what went wrong, with a fresh look at the card, and tells the user. Call unlocked. */
#ifndef VT_FAILURES_H
#define VT_FAILURES_H

#include "common/event.h"
#include "common/rules.h"
#include "shim/guard.h"

/* Takes the stack itself, and adds the capture flag. */
void vt_failures_allocation(const struct vt_guard *guard, struct vt_failure failure,
                            const char *function);

struct vt_raised {
    uint32_t site;
    const char *type;
    const char *message;
    const struct vt_rule *rule; /* NULL if the rules do not know it */
    bool uncaught;
};

void vt_failures_exception(const struct vt_guard *guard, const struct vt_raised *raised);

#endif
