/* Follows an attempt while it runs, reading only what was written since the last look. */
#ifndef VT_LIVE_H
#define VT_LIVE_H

#include "analyzer/diagnose/case.h"
#include "analyzer/read/discover.h"

struct live {
    struct case_file file;
    size_t traces; /* how many of the attempt's the file accounts for */
};

void live_open(struct live *live);
/* Fills in the report's devices and processes. Call it with the scratch arena in use: the attempt
 * and the report may be there, and nothing that the next look needs is left there. */
void live_look(struct live *live, const struct attempt *attempt, struct report *report);
void live_close(struct live *live);

#endif
