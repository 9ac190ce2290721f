/* Keeps the replay of one trace within common/input_limits.h. A few kilobytes of zstd can spell
 * millions of records, so the size of the file bounds nothing. */
#ifndef VT_BUDGET_H
#define VT_BUDGET_H

#include "common/ledger.h"

struct budget {
    const char *excess; /* the limit that the trace is past, in words; or NULL */
    struct vt_map texts;
    uint64_t text_bytes;
    struct vt_table depths;
    uint64_t gaps; /* since the last rewind */
};

void budget_init(struct budget *budget);
void budget_free(struct budget *budget);

/* The record's text, printable and in the arena. One that recurs is kept, and charged, once. */
const char *budget_keep_text(struct budget *budget, const struct vt_event *event);
/* Call it before the stacks take the definition. False for a node that changes its parent. */
bool budget_admit_definition(struct budget *budget, const struct vt_stacks *stacks,
                             const struct vt_event *event);
void budget_note_gap(struct budget *budget);
void budget_check_ledger(struct budget *budget, const struct vt_ledger *ledger);

#endif
