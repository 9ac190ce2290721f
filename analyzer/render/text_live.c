/* One look at a running server: a screen for a terminal, or a line for each card. */
#include "analyzer/render/text.h"
#include "analyzer/rows.h"
#include "analyzer/words.h"

static const char *headroom(const struct report_device *device)
{
    const char *failures = plural(device->failures, "failed allocation", "failed allocations");
    if (device->free == UNKNOWN)
        return arena_format("free memory unknown; %s", failures);
    return arena_format("%s GiB free, and %s at the least; %s", in_gib(device->free),
                        in_gib(device->least_free), failures);
}

static void print_screen(const struct page *page)
{
    const struct report *report = page->report;
    const struct report_device *main = text_main_device(report);
    text_styled_paragraph(page, "", GOOD,
                          main ? "Running. Headroom since watching began:"
                               : "Running; no GPU is in use yet.");
    LIST_EACH (report->devices, device)
        text_styled_paragraph(page, arena_format("  %s: ", device_in_words(report, device)),
                              device->failures ? BAD : NULL, headroom(device));
    if (main)
        text_ledger(page, main);
    if (main && page->economy < NO_TABLE)
        text_other_ledgers(page, main);
}

const char *text_live_screen(const struct report *report, struct render_options options)
{
    return text_fitted(report, options, print_screen);
}

static void print_line(const struct page *page)
{
    LIST_EACH (page->report->devices, device) {
        fprintf(page->out, "%s: %s", device_in_words(page->report, device), headroom(device));
        const char *separator = "; ";
        for (int row = 0; row < MAX_ROWS; row++) {
            if (row != ROW_FREE && row_bytes(device, row) > 0) {
                fprintf(page->out, "%s%s %s", separator, row_name(row),
                        in_gib(row_bytes(device, row)));
                separator = ", ";
            }
        }
        fputc('\n', page->out);
    }
}

const char *text_live_lines(const struct report *report, struct render_options options)
{
    return text_capture(&(struct page){report, options, .economy = SHOW_ALL}, print_line);
}
