#include "analyzer/log/facts.h"

#include <string.h>

int64_t attempt_figure(const struct log_attempt *attempt, int card, enum figure figure)
{
    if (attempt->cards[card].known >> figure & 1)
        return attempt->cards[card].value[figure];
    return card == ANY_CARD ? NO_FIGURE : attempt_figure(attempt, ANY_CARD, figure);
}

void attempt_set_figure(struct log_attempt *attempt, int card, enum figure figure, int64_t value)
{
    attempt->cards[card].known |= UINT64_C(1) << figure;
    attempt->cards[card].value[figure] = value;
}

void attempt_set_entry(struct log_attempt *attempt, const struct log_entry *entry)
{
    for (size_t i = 0; i < attempt->entry_count; i++) {
        struct log_entry *known = &attempt->entries[i];
        if (known->kind == entry->kind && strcmp(known->name, entry->name) == 0) {
            *known = known->line == entry->line ? *known : *entry;
            return;
        }
    }
    if (attempt->entry_count < LOG_ENTRIES)
        attempt->entries[attempt->entry_count++] = *entry;
}
