/* What the fuzzers share. Each runs in an empty folder of its own. Besides the sanitizers' checks,
 * all that the product prints must be UTF-8 without control characters, JSON must parse, and no
 * input may add markup to the page or to the Markdown. */
#ifndef VT_FUZZ_HARNESS_H
#define VT_FUZZ_HARNESS_H

#include <stdint.h>

#include "analyzer/cli/cli.h"
#include "analyzer/pack/archive.h"

#define MOST_PROCESSES 6

/* Each fuzzer defines this. The arena and the folder are emptied after it. */
void fuzz(const uint8_t *data, size_t bytes);

void write_file(const char *path, const void *data, size_t bytes);
/* The traces that the input spells; the caller clears them. */
struct archive spelled_traces(const uint8_t *data, size_t bytes);
/* The same, as files. */
void write_traces(const uint8_t *data, size_t bytes);
/* Whether the input is one of about every `n`, for what is too slow to do for all. */
bool one_in(unsigned n, const uint8_t *data, size_t bytes);

/* Unless there is a `problem`, advises on the report and renders it in every format. */
bool show(const char *problem, struct report *report);
/* Does that for the traces at `path`. */
bool show_traces(const char *path, struct report *report);
/* Runs a command, and returns its exit status. */
int run_words(const struct cli_command *command, const char *words);

#endif
