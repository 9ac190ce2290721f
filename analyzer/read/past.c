#include "analyzer/read/past.h"

/* Several times what the shim writes. Anything beyond is ignored. */
#define MOST_SUMMARIES 256
#define MOST_PARTS 65536

static void take_summary(struct past *past, const struct vt_past *added)
{
    past->collecting = false;
    if (added->events <= past->gap_from || added->events > past->gap_to ||
        past->reached == MOST_SUMMARIES ||
        (past->reached && added->events <= past->summaries.items[past->reached - 1].past.events))
        return;
    if (past->reached < past->summaries.count &&
        past->summaries.items[past->reached].past.events != added->events)
        past->summaries.count = past->reached; /* a live trace has moved on since the last pass */
    past->collecting = past->reached++ == past->summaries.count;
    if (past->collecting)
        LIST_ADD(past->summaries)->past = *added;
}

static struct summary *room_for_part(struct past *past, uint64_t device)
{
    if (!past->collecting || device >= VT_MAX_DEVICES || past->parts == MOST_PARTS)
        return NULL;
    past->parts++;
    return &past->summaries.items[past->reached - 1];
}

void past_take(struct past *past, const struct vt_event *event, uint64_t events)
{
    struct summary *summary;
    if (event->kind == VT_CHECKPOINT) {
        past->gap_from = events;
        past->gap_to = event->checkpoint.events;
        past->collecting = false;
    } else if (event->kind == VT_PAST) {
        take_summary(past, &event->past);
    } else if (event->kind == VT_PAST_USAGE &&
               (summary = room_for_part(past, event->past_usage.device))) {
        *LIST_ADD(summary->usages) = event->past_usage;
    } else if (event->kind == VT_PAST_SHARE &&
               (summary = room_for_part(past, event->past_share.device))) {
        *LIST_ADD(summary->shares) = event->past_share;
    }
}
