/* Shortens a trace by leaving out allocations together with their frees.
 *
 * Records are taken a stretch at a time. A few in each are keyframes: its peaks, its failures, its
 * last samples. Whatever is alive at a keyframe or at either end of the stretch is kept, so the
 * ledger is exact there and a leak loses nothing. The event count and the peaks are carried on. */
#ifndef VT_THINNER_H
#define VT_THINNER_H

#include "analyzer/pack/writer.h"
#include "common/ledger.h"

/* How many records a thinner holds back, so that it can still write them whole. */
#define LEAD_UP 2048

struct thinner {
    struct writer *writer;
    const struct vt_ledger *ledger; /* of the trace being read, after the latest record */
    size_t stretch, count;
    struct held_record *held;
    struct vt_usage peaks[VT_MAX_DEVICES][VT_PHASES]; /* as last written */
    bool thinned;
};

void thinner_start(struct thinner *thinner, struct writer *writer, const struct vt_ledger *ledger,
                   size_t stretch);
/* The event's text must last. */
void thinner_add(struct thinner *thinner, const struct vt_event *event);
/* Writes all that is held, the last `whole` records unthinned. */
void thinner_flush(struct thinner *thinner, size_t whole);
void thinner_finish(struct thinner *thinner);

#endif
