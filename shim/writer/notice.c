#include "shim/writer/notice.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/holdings.h"
#include "shim/process.h"
#include "shim/writer/journal.h"
#include "shim/writer/say.h"
#include "shim/writer/trace_file.h"

#define STAGES_SHOWN 4
/* A failure this long after the previous one is news again. */
#define QUIET_US (600 * UINT64_C(1000000))
/* Failures closer together than this are one: unwinding from the first often causes more. */
#define BURST_US (5 * UINT64_C(1000000))

static struct {
    unsigned announced; /* a bit for each stage */
    uint64_t last_us;
} history;

static bool is_news(const struct vt_notice *notice)
{
    uint64_t now = vt_process_time(true), since = now - history.last_us;
    history.last_us = now;
    if (since > QUIET_US)
        history.announced = 0;
    if (history.announced && (since < BURST_US || notice->from_exception))
        return false;
    unsigned before = history.announced;
    history.announced |= 1U << notice->stage;
    return history.announced != before;
}

static double gib(uint64_t bytes)
{
    return (double)bytes / (double)VT_GIB;
}

/* printf's %f would follow the program's locale. */
static size_t put_gib(char *out, size_t room, const char *before, uint64_t bytes, const char *after)
{
    unsigned long hundredths = (unsigned long)(gib(bytes) * 100 + 0.5);
    return (size_t)snprintf(out, room, "%s %lu.%02lu%s", before, hundredths / 100, hundredths % 100,
                            after);
}

static void describe_totals(struct vt_locked locked, const struct vt_notice *notice, char *text,
                            size_t room)
{
    uint64_t totals[VT_ACCOUNTS] = {0}, held = 0, shown = 0;
    vt_holdings_sum(vt_journal_ledger(locked), notice->device, totals);
    for (int account = 0; account <= VT_ACCOUNT_CACHE; account++)
        held += totals[account];

    size_t used = 0;
    for (int i = 0; i < STAGES_SHOWN; i++) {
        int largest = 0;
        for (int stage = 1; stage < VT_STAGES; stage++)
            if (totals[stage] > totals[largest])
                largest = stage;
        if (gib(totals[largest]) < 0.005)
            break;
        used += put_gib(text + used, room - used, vt_stage_names[largest], totals[largest], ", ");
        shown += totals[largest];
        totals[largest] = 0;
    }
    uint64_t other = (notice->used_bytes > held ? notice->used_bytes : held) - shown;
    used += put_gib(text + used, room - used, "other", other, notice->total_bytes ? "" : " GiB");
    if (notice->total_bytes)
        put_gib(text + used, room - used, " of", notice->total_bytes, " GiB");
}

static void say_how_to_report(void)
{
    const char *folder = vt_trace_file_folder();
    if (!folder) {
        vt_say("there is no trace to report on; set VRAMTRACE_DIR to a writable directory");
        return;
    }
    const char *quote = strpbrk(folder, " \t\"$&()*;<>?[\\`|") ? "'" : "";
    vt_say("for the full report, run: vramtrace report %s%s%s", quote, folder, quote);
}

void vt_notice_print(struct vt_locked locked, const struct vt_notice *notice)
{
    vt_trace_file_set_flag(locked, VT_HEADER_RAN_SHORT);
    if (!is_news(notice))
        return;
    const char *stage = vt_stage_names[notice->stage];
    char totals[256];
    describe_totals(locked, notice, totals, sizeof totals);
    if (notice->outcome == VT_OUTCOME_OOM)
        vt_say("GPU %u is out of memory in %s: %s", notice->shown_index, stage, totals);
    else if (notice->total_bytes)
        vt_say("the engine found too little memory on GPU %u for %s: %s", notice->shown_index,
               notice->stage == VT_STAGE_CONTEXT ? "its budget" : stage, totals);
    else
        vt_say("the engine found too little GPU memory for %s", stage);
    say_how_to_report();
}

void vt_notice_after_fork(void)
{
    memset(&history, 0, sizeof history);
}
