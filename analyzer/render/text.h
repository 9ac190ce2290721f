/* The parts of the text report. */
#ifndef VT_TEXT_H
#define VT_TEXT_H

#include "analyzer/render/render.h"

struct page {
    const struct report *report;
    struct render_options options;
    FILE *out;
};

/* Wraps `text` at the page's width; `first` starts its first line, and the rest align under it. */
void text_paragraph(const struct page *page, const char *first, const char *text);
const char *text_process(const struct report_process *process);
/* "GPU 0", with the host if there are several. */
const char *text_device(const struct page *page, const struct report_device *device);

/* text_advice.c */
void text_cause(const struct page *page);
void text_fixes(const struct page *page);

/* text_ledger.c */
void text_ledgers(const struct page *page, const struct report_device *main);

/* text_stacks.c */
void text_failing_stack(const struct page *page);
void text_sites(const struct page *page, const struct report_device *device);

#endif
