/* The engine's settings and versions. Only some of its processes see them; the culprit's come
 * first. */
#include <string.h>

#include "analyzer/diagnose/case.h"
#include "analyzer/words.h"

static void add_all(struct report_settings *settings, const struct strings *facts)
{
    LIST_EACH (*facts, fact) {
        char *value = arena_format("%s", *fact);
        const char *name = strsep(&value, "=");
        if (value && !report_setting(settings, name))
            *LIST_ADD(*settings) = (struct report_setting){name, value};
    }
}

static void add_implied(struct report_settings *settings, const struct vt_stacks *stacks)
{
    struct strings facts = {0};
    LIST_EACH (*stacks->rules, rule)
        if (rule->implies && vt_stacks_reach(stacks, rule))
            *LIST_ADD(facts) = printable(rule->implies);
    add_all(settings, &facts);
}

void case_report_settings(const struct case_file *file, struct report *report)
{
    if (file->culprit)
        add_all(&report->settings, &file->culprit->process.settings);
    LIST_EACH (file->members, member) {
        if (!report->settings.count)
            add_all(&report->settings, &(*member)->process.settings);
        add_all(&report->versions, &(*member)->process.versions);
    }
    LIST_EACH (file->members, member)
        add_implied(&report->settings, &(*member)->process.stacks);
}
