#include "analyzer/advise/advise.h"

#include <string.h>

#include "analyzer/advise/engine.h"

#define MAX_FIXES 3

static const struct engine *const engines[] = {&vllm_engine};

const char *failed_environment(const struct report *report, const char *name)
{
    size_t length = strlen(name);
    LIST_EACH (report->verdict.process->environment, entry)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

void advise(struct report *report)
{
    struct report_verdict *verdict = &report->verdict;
    if (!verdict->has_stage || !verdict->device || capacity_of(verdict->device) <= 0)
        return;
    struct needs needs;
    const struct engine *engine = NULL;
    for (size_t i = 0; i < VT_COUNT(engines) && !engine; i++)
        if (engines[i]->assess(report, &needs))
            engine = engines[i];
    if (!engine)
        any_program_assess(report, &needs);

    verdict->shortfall = needs.shortfall > 0 ? needs.shortfall : UNKNOWN;
    verdict->basis = needs.basis;
    verdict->enough = needs.enough;
    find_cause(report, &needs);

    /* No flag for sizes lifts a cap, and with a leak one only puts the failure off. */
    bool beyond_flags = verdict->cause == VT_CAUSE_MEMORY_CAP || verdict->cause == VT_CAUSE_LEAK;
    if (beyond_flags)
        verdict->enough = UNKNOWN;
    any_program_first_fixes(report, &needs);
    if (!beyond_flags && !(engine && engine->prescribe(report)))
        any_program_last_fixes(report, &needs);
    if (report->fixes.count > MAX_FIXES)
        report->fixes.count = MAX_FIXES;
}
