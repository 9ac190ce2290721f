/* The failing stack and the largest call sites. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/render/text.h"
#include "analyzer/words.h"

#define INNER_FRAMES 2
#define MAX_FRAMES 6
#define MAX_SITES 3
#define MAX_NAME 60

static const char *short_place(const struct report_frame *frame)
{
    const char *place = frame->place, *packages = strstr(place, "-packages/");
    if (frame->python && packages)
        return packages + strlen("-packages/");
    return frame->python && strlen(place) <= MAX_NAME ? place : basename(place);
}

static const char *describe(const struct page *page, const struct report_frame *frame)
{
    const char *name = frame->function ? frame->function : "?";
    if (!page->options.verbose && !frame->python && strlen(name) > MAX_NAME)
        name = arena_format("%.*s...", MAX_NAME, name);
    if (!frame->place)
        return name;
    const char *place = page->options.verbose ? frame->place : short_place(frame);
    if (!frame->python && !frame->position) /* a mark */
        return arena_format("%s  %s", name, place);
    return frame->python ? arena_format("%s  %s:%" PRIu64, name, place, frame->position)
                         : arena_format("%s  %s+0x%" PRIx64, name, place, frame->position);
}

static const char *credit(const struct page *page, const char *what, const struct report_rule *rule)
{
    return page->options.verbose && rule->line
               ? arena_format("  <- %s by %s:%u", what, rule->file, rule->line)
               : "";
}

/* The program's own innermost frames, and those that say what it was doing. Under Python the
 * native frames are the interpreter's and PyTorch's, so few of them are worth a line. */
static struct report_stack telling_frames(const struct report_stack *stack)
{
    struct report_stack chosen = {0};
    bool has_python = stack->items[stack->count - 1].python, has_native_marker = false;
    size_t own = 0;
    LIST_EACH (*stack, frame) {
        bool is_own = !frame->plumbing && frame->python == has_python;
        bool is_marker = frame->marker && (frame->python || !has_native_marker);
        has_native_marker |= frame->marker;
        if (chosen.count < MAX_FRAMES &&
            ((is_own && (own++ < INNER_FRAMES || !has_python)) || is_marker))
            *LIST_ADD(chosen) = *frame;
    }
    return chosen.count ? chosen : *stack;
}

void text_failing_stack(const struct page *page)
{
    const struct report_stack *stack = &page->report->verdict.stack;
    if (!stack->count)
        return;
    struct report_stack shown = page->options.verbose ? *stack : telling_frames(stack);
    fputs("\nFailing stack, innermost first", page->out);
    if (shown.count < stack->count)
        fprintf(page->out, " (%zu of %zu frames; --verbose shows all)", shown.count, stack->count);
    fputs(":\n", page->out);
    LIST_EACH (shown, frame)
        fprintf(page->out, "  %s%s%s\n", describe(page, frame),
                credit(page, "stage", &frame->stage_rule),
                credit(page, "phase", &frame->phase_rule));
}

void text_sites(const struct page *page, const struct report_device *device)
{
    size_t shown = 0;
    LIST_EACH (page->report->sites, site) {
        if (&page->report->devices.items[site->device] != device ||
            (shown == MAX_SITES && !page->options.verbose))
            continue;
        if (!shown++)
            fprintf(page->out, "\nCall sites holding the most on %s:\n", text_device(page, device));
        fprintf(page->out, "  %9s  %-13s %s\n", size_in_words(site->bytes),
                vt_stage_names[site->stage], describe(page, &site->frame));
        const struct report_frame *tagger = &site->tagged_by;
        if (page->options.verbose && tagger->stage_rule.line)
            fprintf(page->out, "%27s%s%s\n", "", describe(page, tagger),
                    credit(page, "stage", &tagger->stage_rule));
    }
}
