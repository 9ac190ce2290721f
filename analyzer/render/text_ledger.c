/* One card's ledger with bars; with several cards, a table of them all beneath it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/render/text.h"
#include "analyzer/rows.h"
#include "analyzer/words.h"

#define BAR_CELLS 30
#define NAMES_SHOWN 3
#define MAX_COLUMNS 6
/* Cards that differ by less than this share of their size in every row are alike. */
#define ALIKE_PERCENT 1

static bool failed_in(const struct page *page, const struct report_device *device, int row)
{
    const struct report_verdict *verdict = &page->report->verdict;
    return verdict->has_stage && verdict->device == device && (int)verdict->stage == row;
}

/* Stages by falling size on `device`, then the rest in their fixed order. */
static void order_rows(const struct report_device *device, int rows[MAX_ROWS])
{
    for (int row = 0; row < MAX_ROWS; row++) {
        int at = row;
        for (; row < VT_STAGES && at && row_bytes(device, rows[at - 1]) < row_bytes(device, row);
             at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
    }
}

/* Returns how many cells it took. */
static int print_bar(const struct page *page, int64_t bytes, int64_t whole)
{
    double share = whole > 0 && bytes > 0 ? (double)bytes / (double)whole : 0;
    int halves = (int)((share < 1 ? share : 1) * 2 * BAR_CELLS + 0.5);
    for (int i = 0; i < halves / 2; i++)
        fputs(page->options.unicode ? "█" : "#", page->out);
    if (halves % 2)
        fputs(page->options.unicode ? "▌" : ":", page->out);
    return (halves + 1) / 2;
}

static const char *joined(const char *list, const char *item)
{
    return arena_format("%s%s%s", list, *list ? ", " : "", item);
}

static const char *neighbours(const struct report_device *device)
{
    const char *list = "";
    for (size_t i = 0; i < device->neighbours.count && i < NAMES_SHOWN; i++) {
        const struct report_neighbour *one = &device->neighbours.items[i];
        list = joined(
            list,
            arena_format("%s (pid %" PRId64 "%s%s)", one->name ? one->name : "unnamed", one->pid,
                         device->neighbours.count > 1 ? ", " : "",
                         device->neighbours.count > 1 ? size_in_words((uint64_t)one->bytes) : ""));
    }
    return device->neighbours.count > NAMES_SHOWN ? joined(list, "...") : list;
}

static const char *row_note(const struct page *page, const struct report_device *device, int row)
{
    const struct report_verdict *verdict = &page->report->verdict;
    if (row == ROW_OTHERS)
        return neighbours(device);
    bool to_blame = verdict->device == device && verdict->culprit && (int)verdict->culprit == row;
    if (!failed_in(page, device, row))
        return to_blame ? "<- cause" : "";
    if (verdict->outcome == VT_OUTCOME_REFUSED)
        return to_blame ? "<- cause; refused here" : "<- refused here";
    const char *arrow = to_blame ? "<- cause; failed here" : "<- failed here";
    return verdict->requested == UNKNOWN
               ? arrow
               : arena_format("%s, asking for %s", arrow,
                              size_in_words((uint64_t)verdict->requested));
}

static const char *tenants(const struct page *page, const struct report_device *device)
{
    const char *list = "";
    for (size_t i = 0; i < device->processes.count && i < NAMES_SHOWN; i++)
        list =
            joined(list, text_process(&page->report->processes.items[device->processes.items[i]]));
    return device->processes.count > NAMES_SHOWN ? joined(list, "...") : list;
}

static void print_beside(const struct page *page, const struct report_device *device)
{
    static const char *const names[] = {"managed", "pinned on the host",
                                        "imported from other processes"};
    const char *list = "";
    for (int account = VT_ACCOUNT_MANAGED; account < VT_ACCOUNTS; account++)
        if (device->accounts[account])
            list = joined(list, arena_format("%s %s", size_in_words(device->accounts[account]),
                                             names[account - VT_ACCOUNT_MANAGED]));
    if (*list)
        fprintf(page->out, "  Not in this total: %s.\n", list);
}

static void print_ledger(const struct page *page, const struct report_device *device)
{
    fprintf(page->out, "\n%s  %s  %s GiB    %s\n", text_device(page, device),
            device->name ? device->name : "unnamed", in_gib(device->total), tenants(page, device));
    int rows[MAX_ROWS];
    order_rows(device, rows);
    for (int i = 0; i < MAX_ROWS; i++) {
        int row = rows[i];
        int64_t bytes = row_bytes(device, row);
        if (row != ROW_FREE && !failed_in(page, device, row) &&
            (bytes == 0 || (row == ROW_SPILLED && bytes < 0)))
            continue;
        const char *note = row_note(page, device, row);
        int64_t whole = device->total > 0 ? device->total : (int64_t)(device->traced & INT64_MAX);
        fprintf(page->out, "  %-16s %6s GiB", row_name(row), in_gib(bytes));
        int cells = 0;
        if (*note || bytes >= whole / (4 * BAR_CELLS)) {
            fputs("  ", page->out);
            cells = print_bar(page, bytes, whole);
        }
        fprintf(page->out, "%*s%s\n", *note ? (cells < 18 ? 20 - cells : 2) : 0, "", note);
    }
    print_beside(page, device);
}

struct column {
    const struct report_device *first;
    size_t cards;
};

static bool alike(const struct page *page, const struct report_device *a,
                  const struct report_device *b)
{
    for (int row = 0; row < MAX_ROWS; row++)
        if (llabs(row_bytes(a, row) / 2 - row_bytes(b, row) / 2) > a->total / 200 * ALIKE_PERCENT)
            return false;
    return a != page->report->verdict.device && b != page->report->verdict.device;
}

static void print_table(const struct page *page, const struct report_device *main)
{
    LIST(struct column) columns = {0};
    *LIST_ADD(columns) = (struct column){main, 1};
    bool fold = page->report->devices.count > MAX_COLUMNS;
    LIST_EACH (page->report->devices, device) {
        size_t i = 0;
        while (device != main && i < columns.count &&
               !(fold && alike(page, columns.items[i].first, device)))
            i++;
        if (i == columns.count)
            *LIST_ADD(columns) = (struct column){device, 1};
        else
            columns.items[i].cards += device != main;
    }
    size_t left_out = 0;
    for (; columns.count > MAX_COLUMNS; columns.count--)
        left_out += columns.items[columns.count - 1].cards;

    int widths[MAX_COLUMNS], rows[MAX_ROWS];
    fprintf(page->out, "\n%-18s", "All GPUs, in GiB");
    for (size_t i = 0; i < columns.count; i++) {
        const struct column *column = &columns.items[i];
        const char *title = column->cards > 1 ? arena_format("%zu GPUs", column->cards)
                                              : text_device(page, column->first);
        widths[i] = fprintf(page->out, "  %7s", title);
    }
    order_rows(main, rows);
    for (int i = 0; i < MAX_ROWS; i++) {
        bool used = rows[i] == ROW_FREE;
        LIST_EACH (columns, column)
            used |= row_bytes(column->first, rows[i]) > 0;
        if (used)
            fprintf(page->out, "\n  %-16s", row_name(rows[i]));
        for (size_t c = 0; used && c < columns.count; c++)
            fprintf(page->out, "%*s", widths[c],
                    in_gib(row_bytes(columns.items[c].first, rows[i])));
    }
    fputc('\n', page->out);
    if (left_out)
        fprintf(page->out, "  --verbose shows the other %s.\n", plural(left_out, "GPU", "GPUs"));
}

void text_ledgers(const struct page *page, const struct report_device *main)
{
    print_ledger(page, main);
    LIST_EACH (page->report->devices, device)
        if (page->options.verbose && device != main)
            print_ledger(page, device);
    if (!page->options.verbose && page->report->devices.count > 1)
        print_table(page, main);
}
