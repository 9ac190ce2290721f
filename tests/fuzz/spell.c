/* Turns text into traces and back; see spelling.h.
 *
 *   spell <TEXT          writes 0.vrt, 1.vrt, ... in the working directory
 *   spell PATH... >TEXT  spells the newest attempt, with few enough tensors for a seed */
#include "analyzer/read/discover.h"
#include "tests/fuzz/spelling.h"

#define TENSORS_IN_A_SEED 100

static int write_traces(void)
{
    struct archive traces = {0};
    spelling_read(stdin, SIZE_MAX, &traces);
    LIST_EACH (traces.members, member) {
        FILE *out = fopen(member->name, "wb");
        if (!out || fwrite(member->contents, 1, member->bytes, out) != member->bytes ||
            fclose(out)) {
            perror(member->name);
            return 1;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return write_traces();
    struct discovery found;
    const char *problem = discover(&found, (const char *const *)argv + 1, (size_t)argc - 1);
    if (problem) {
        fprintf(stderr, "spell: %s\n", problem);
        return 1;
    }
    LIST_EACH (found.attempts.items[found.attempts.count - 1].traces, trace)
        if (!trace_load(trace))
            spelling_write(trace, TENSORS_IN_A_SEED, stdout);
    return 0;
}
