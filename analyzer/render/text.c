/* The terminal report: what happened, where the memory is, who holds it. One screen by default. */
#include "analyzer/render/text.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "analyzer/words.h"

#define WIDTH 100

void text_paragraph(const struct page *page, const char *first, const char *text)
{
    int indent = (int)strlen(first), column = indent;
    fputs(first, page->out);
    while (*(text += strspn(text, " "))) {
        bool new_line = *text == '\n';
        text += new_line;
        int length = (int)strcspn(text, " \n");
        if (new_line || (column > indent && column + 1 + length > WIDTH))
            column = fprintf(page->out, "\n%*s", indent, "") - 1;
        column += fprintf(page->out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', page->out);
}

static bool spans_hosts(const struct report *report)
{
    LIST_EACH (report->processes, process)
        if (strcmp(process->host, report->processes.items[0].host) != 0)
            return true;
    return false;
}

const char *text_process(const struct report_process *process)
{
    return arena_format("pid %" PRId64 "%s%s", process->pid, process->title ? " " : "",
                        process->title ? process->title : "");
}

const char *text_device(const struct page *page, const struct report_device *device)
{
    bool named = spans_hosts(page->report);
    return arena_format("%s%sGPU %" PRId64, named ? device->host : "", named ? " " : "",
                        device->index);
}

/* The one that failed, or else the fullest. */
static const struct report_device *main_device(const struct report *report)
{
    const struct report_device *fullest = report->devices.items;
    LIST_EACH (report->devices, device)
        if (device->free < fullest->free)
            fullest = device;
    return report->verdict.device ? report->verdict.device : fullest;
}

static const char *first_to_fail(const struct page *page)
{
    const struct report_verdict *verdict = &page->report->verdict;
    const char *process = text_process(verdict->process);
    if (!verdict->device)
        return process;
    const char *device = text_device(page, verdict->device);
    LIST_EACH (verdict->device->processes, position)
        if (&page->report->processes.items[*position] == verdict->process)
            return arena_format("%s on %s", process, device);
    return page->report->devices.count > 1
               ? arena_format("%s; %s had the least room", process, device)
               : process;
}

static void print_verdict(const struct page *page)
{
    const struct report_verdict *verdict = &page->report->verdict;
    const char *evidence = summary_evidence(page->report);
    text_paragraph(page, "", summary_headline(page->report));
    if (evidence)
        text_paragraph(page, "", evidence);
    if (verdict->process && !page->report->degraded.kind && page->report->processes.count > 1 &&
        (page->report->devices.count > 1 || !verdict->process->traced))
        text_paragraph(page, "", arena_format("First to fail: %s.", first_to_fail(page)));
    /* After a failed call, or beside a cause, the message only repeats the figures. */
    if (verdict->message && ((!verdict->function && !verdict->evidence) || page->options.verbose))
        text_paragraph(page, "  ", arena_format("%s: %s", verdict->exception, verdict->message));
    text_cause(page);
    if (verdict->recovered)
        text_paragraph(
            page, "",
            arena_format("Along the way the program recovered from %s.",
                         plural(verdict->recovered, "failed allocation", "failed allocations")));
}

static void print_processes(const struct page *page)
{
    fputs("\nProcesses:\n", page->out);
    LIST_EACH (page->report->processes, process) {
        fprintf(page->out, "  %s on %s: %s", text_process(process), process->host, process->end);
        if (process->exit_status != UNKNOWN)
            fprintf(page->out, " with status %" PRId64, process->exit_status);
        fprintf(page->out, " (%s)\n", vt_outcome_names[process->outcome]);
        if (process->command)
            text_paragraph(page, "    ", process->command);
        LIST_EACH (process->environment, variable)
            text_paragraph(page, "    ", *variable);
    }
}

static void print_source(const struct page *page)
{
    const struct report *report = page->report;
    char when[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)(report->start_us / 1000000)}, &parts))
        strftime(when, sizeof when, "%F %T", &parts);
    fprintf(page->out, "\nRun %s\nStarted %s UTC; %s, %s.\n", report->run, when,
            plural(report->processes.count, "process", "processes"),
            plural(report->events, "event", "events"));
    if (report->attempts > 1)
        fprintf(page->out, "This is attempt %zu of %zu%s; --attempt N shows another.\n",
                report->attempt, report->attempts,
                report->newer_is_starting ? " (the newest is still starting)" : "");
}

void render_text(const struct report *report, struct render_options options, FILE *out)
{
    const struct page page = {report, options, out};
    const struct report_device *device = main_device(report);
    print_verdict(&page);
    if (device)
        text_ledgers(&page, device);
    if (report->verdict.device || report->fixes.count)
        text_fixes(&page);
    text_failing_stack(&page);
    if (device)
        text_sites(&page, device);
    if (options.verbose)
        print_processes(&page);
    if (report->limits.count)
        fputs("\nLimits of this trace:\n", out);
    LIST_EACH (report->limits, limit)
        text_paragraph(&page, "  - ", *limit);
    print_source(&page);
}
