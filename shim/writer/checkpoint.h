/* Restates all that the journal knows, which makes a new chunk readable without the ones before. */
#ifndef VT_CHECKPOINT_H
#define VT_CHECKPOINT_H

#include "common/ledger.h"
#include "shim/writer/definitions.h"
#include "shim/writer/history.h"

struct vt_checkpoint {
    struct vt_ledger *ledger;
    struct vt_history *history; /* gains this checkpoint */
    const struct vt_event *facts;
    size_t fact_count;
    uint64_t time_us;
};

/* Starts `written` afresh. False when memory runs out. */
bool vt_checkpoint_write(struct vt_locked locked, struct vt_definitions *written,
                         const struct vt_checkpoint *checkpoint);

#endif
