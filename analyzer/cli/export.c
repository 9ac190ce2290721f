/* vramtrace export */
#include "analyzer/cli/report.h"

static const struct cli_format formats[] = {
    {"perfetto", render_perfetto, DEPTH_FULL},
    {"folded", render_folded, DEPTH_FULL},
    {0},
};

static int run(const char *const *values, char **paths, int count)
{
    return cli_report(formats, values, paths, count);
}

const struct cli_command export_command = {
    .name = "export",
    .operands = "[PATH...]",
    .summary = "Write a run's timeline or stacks for other tools.",
    .details = "perfetto: each GPU's memory by stage, its phases and its failures, for Perfetto.\n"
               "folded: the stacks that hold the memory, in bytes, for flame graph tools.\n"
               "PATH is as for 'vramtrace report'.",
    .options =
        {
            [FORMAT] = {"format", 0, "FORMAT", "perfetto (the default) or folded"},
            [OUTPUT] = {"output", 'o', "FILE", "write to FILE instead of standard output"},
            [ATTEMPT] = {"attempt", 0, "N", "export the Nth attempt instead of the newest"},
            [RULES] = {"rules", 0, "FILE", "add your own stage rules (default: $VRAMTRACE_RULES)"},
        },
    .run = run,
};
