/* Restates all that the journal knows, which makes a new chunk readable without the ones before. */
#ifndef VT_CHECKPOINT_H
#define VT_CHECKPOINT_H

#include "common/ledger.h"
#include "shim/writer/definitions.h"

struct vt_checkpoint {
    const struct vt_ledger *ledger;
    const struct vt_event *facts;
    size_t fact_count;
    uint64_t time_us;
};

/* Starts `written` afresh. False when memory runs out. */
bool vt_checkpoint_write(struct vt_locked locked, struct vt_definitions *written,
                         const struct vt_checkpoint *checkpoint);

#endif
