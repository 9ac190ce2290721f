#include "analyzer/diff/diff.h"

static bool ran_short(const struct report_verdict *verdict)
{
    return verdict->outcome == VT_OUTCOME_OOM || verdict->outcome == VT_OUTCOME_REFUSED ||
           verdict->outcome == VT_OUTCOME_DEGRADED || verdict->outcome == VT_OUTCOME_HOST_OOM;
}

static enum diff_result result_of(const struct report_verdict *before,
                                  const struct report_verdict *after)
{
    if (!ran_short(before))
        return ran_short(after) ? DIFF_APPEARED : DIFF_NONE;
    if (!ran_short(after))
        return after->outcome == VT_OUTCOME_OK ? DIFF_GONE : DIFF_UNDECIDED;
    return before->outcome == after->outcome && before->stage == after->stage &&
                   before->phase == after->phase
               ? DIFF_SAME
               : DIFF_MOVED;
}

static const struct report_device *card_at(const struct report *report, size_t position)
{
    return position < report->devices.count ? &report->devices.items[position] : NULL;
}

void diff_reports(struct diff *diff, const struct report *before, const struct report *after)
{
    *diff = (struct diff){before, after, .result = result_of(&before->verdict, &after->verdict)};
    diff_find_changes(diff);
    for (size_t i = 0; card_at(before, i) || card_at(after, i); i++)
        *LIST_ADD(diff->cards) = (struct card_pair){card_at(before, i), card_at(after, i)};
    const struct report *failed =
        after->verdict.device && ran_short(&after->verdict) ? after : before;
    if (failed->verdict.device)
        diff->main_card = (size_t)(failed->verdict.device - failed->devices.items);

    if (diff->cards.count && diff->result != DIFF_NONE && diff->result != DIFF_SAME)
        strings_add_once(&diff->limits, "A run that failed is shown at its failure, before any "
                                        "later stage took its memory.");
    LIST_EACH (before->warnings, warning)
        strings_add_once(&diff->limits, *warning);
    LIST_EACH (after->warnings, warning)
        strings_add_once(&diff->limits, *warning);
}
