/* Compares a command's run under the shim with its run without. */
#ifndef VT_UNHARMED_H
#define VT_UNHARMED_H

#include "tests/support/harness.h"

#define AWKWARD "$BUILD/programs/hosts/awkward "

/* Asserts the same status, output, and errors apart from the shim's own lines. */
void assert_same_run(struct result traced, struct result plain);

/* Runs the command with $SHIM empty, and then with the shim's path in it. Each run starts without
 * traces. Asserts that the first ends with `status` and that both are the same; returns the last.
 */
struct result run_both_ways(int status, const char *command);

/* Asserts that the report has 100 MiB of weights and 50 MiB of KV cache, and returns it. */
json_t *assert_usual_stages(void);

#endif
