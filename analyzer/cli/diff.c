/* vramtrace diff */
#include "analyzer/diff/diff.h"
#include "analyzer/advise/advise.h"
#include "analyzer/cli/cli.h"
#include "analyzer/diagnose/diagnose.h"
#include "analyzer/render/render.h"

enum { FORMAT, VERBOSE };

static const char *read_one_of_each(const char *const *paths, struct report reports[2])
{
    const char *problem = NULL;
    for (int i = 0; !problem && i < 2; i++) {
        struct discovery found;
        if (!(problem = cli_discover(&found, &paths[i], 1)))
            problem = diagnose(&found, 0, &reports[i]);
    }
    return problem;
}

static const char *read_newest_two(const char *const *paths, size_t count, struct report reports[2])
{
    struct discovery found;
    const char *problem = cli_discover(&found, paths, count);
    if (!problem && found.attempts.count < 2)
        return "found only one attempt; give two paths, or a directory with two runs";
    for (size_t i = 0; !problem && i < 2; i++)
        problem = diagnose(&found, found.attempts.count - 1 + i, &reports[i]);
    return problem;
}

static int run(const char *const *values, char **operands, int count)
{
    bool json;
    if (!cli_wants_json(values[FORMAT], &json))
        return EXIT_TROUBLE;
    if (count > 2)
        return cli_error("diff compares two runs, not %d; see 'vramtrace diff --help'", count);
    const char *const *paths = (const char *const *)operands;
    struct report reports[2];
    const char *problem = count == 2 ? read_one_of_each(paths, reports)
                                     : read_newest_two(paths, (size_t)count, reports);
    if (problem)
        return cli_error("%s", problem);
    advise(&reports[0]);
    advise(&reports[1]);
    struct diff diff;
    diff_reports(&diff, &reports[0], &reports[1]);
    if (json)
        render_diff_json(&diff, stdout);
    else
        render_diff_text(&diff, (struct render_options){.verbose = values[VERBOSE]}, stdout);
    return cli_finish();
}

const struct cli_command diff_command = {
    .name = "diff",
    .operands = "[A [B]]",
    .summary = "Say what changed between two runs, and what it did to each stage.",
    .details = "A and B are paths as for 'vramtrace report'; A is the earlier. With one path or\n"
               "none, the two newest attempts there are compared.",
    .options =
        {
            [FORMAT] = {"format", 0, "FORMAT", "text (the default) or json", cli_text_or_json},
            [VERBOSE] = {"verbose", 'v', NULL, "show every GPU"},
        },
    .examples =
        {
            {"The last two attempts here", "vramtrace diff"},
            {"Two bundles", "vramtrace diff before.zip after.zip"},
        },
    .run = run,
};
