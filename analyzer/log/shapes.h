/* A long log repeats a few lines with other numbers. Remembering which signs each such shape
 * matched spares trying them all on every line. */
#ifndef VT_LOG_SHAPES_H
#define VT_LOG_SHAPES_H

#include "analyzer/log/lines.h"
#include "analyzer/log/matcher.h"

#define MOST_MATCHES 16

/* The matchers, other than DETAILs, that match the line, each with its groups ready. */
size_t match_line(const struct log_line *line, struct matcher *found[MOST_MATCHES]);

#endif
