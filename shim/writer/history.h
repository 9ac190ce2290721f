/* What outlasts the ring: a summary of each checkpoint, thinned to a few that span the whole run.
 * Every checkpoint repeats them, so that a leak shows however little of it the last chunks hold. */
#ifndef VT_HISTORY_H
#define VT_HISTORY_H

#include "common/ledger.h"
#include "shim/writer/definitions.h"

#define VT_HISTORY_LENGTH 32

struct vt_history {
    struct vt_summary *summaries[VT_HISTORY_LENGTH + 1]; /* oldest first */
    size_t count;
};

/* Sums up the ledger and starts its next stretch. Without memory the stretch only goes on. */
void vt_history_add(struct vt_history *history, struct vt_ledger *ledger, uint64_t time_us);

/* False when memory runs out. */
bool vt_history_write(struct vt_locked locked, struct vt_definitions *written,
                      const struct vt_stacks *stacks, const struct vt_history *history);

#endif
