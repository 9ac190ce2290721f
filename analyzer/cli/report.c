/* vramtrace report */
#include "analyzer/cli/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/advise/advise.h"
#include "analyzer/diagnose/diagnose.h"
#include "analyzer/rules.h"
#include "analyzer/words.h"
#include "common/places.h"

static const struct cli_format formats[] = {
    {"text", render_text, DEPTH_OUTLINE},
    {"json", render_json, DEPTH_VERDICT},
    {"html", render_html, DEPTH_FULL},
    {0},
};

static const struct cli_format *find_format(const struct cli_format *known, const char *name)
{
    const char *names = known->name;
    for (; name && strcmp(known->name, name) != 0; known++) {
        if (!known[1].name) {
            cli_error("unknown format '%s'; use %s", printable(name), names);
            return NULL;
        }
        names = arena_format("%s%s%s", names, known[2].name ? ", " : " or ", known[1].name);
    }
    return known;
}

static int write_report(const struct report *report, renderer *render, const char *const *values)
{
    const char *path = values[OUTPUT] && strcmp(values[OUTPUT], "-") != 0 ? values[OUTPUT] : NULL;
    FILE *out = path ? fopen(path, "w") : stdout;
    if (out)
        render(report, cli_render_options(out, values[VERBOSE]), out);
    if (!out || ferror(out) | fclose(out))
        return cli_error("cannot write %s: %s", path ? printable(path) : "the report",
                         strerror(errno));
    return values[CHECK] && report->verdict.outcome != VT_OUTCOME_OK ? EXIT_CHECK_FAILED : 0;
}

int cli_report(const struct cli_format *known, const char *const *values, char **paths, int count)
{
    const struct cli_format *format = find_format(known, values[FORMAT]);
    if (!format)
        return EXIT_TROUBLE;
    if (values[OUTPUT] && vt_is_trace_name(values[OUTPUT]))
        return cli_error("will not write a report over a trace: %s", printable(values[OUTPUT]));
    char *end = "";
    long attempt = values[ATTEMPT] ? strtol(values[ATTEMPT], &end, 10) : 0;
    if (values[ATTEMPT] && (*end || attempt < 1))
        return cli_error("--attempt takes a number from 1, not '%s'", printable(values[ATTEMPT]));

    struct discovery found;
    struct report report;
    const char *problem = rules_choose(values[RULES]);
    if (problem || (problem = discover(&found, (const char *const *)paths, (size_t)count)) ||
        (problem = diagnose_in_depth(&found, (size_t)attempt, format->depth, &report)))
        return cli_error("%s", problem);
    advise(&report);
    LIST_EACH (report.warnings, warning)
        fprintf(stderr, "vramtrace: warning: %s\n", *warning);
    return write_report(&report, format->render, values);
}

static int run(const char *const *values, char **paths, int count)
{
    return cli_report(formats, values, paths, count);
}

const struct cli_command report_command = {
    .name = "report",
    .operands = "[PATH...]",
    .summary = "Say how a traced run ended, and where the GPU's memory was.",
    .details = "PATH is a directory of runs, a run's folder or a .vrt file; several are merged.\n"
               "The default is $VRAMTRACE_DIR, or ./vramtrace-runs.\n"
               "Exit status: 0 if there is a report, whatever it says; 2 if there is none.",
    .options =
        {
            [FORMAT] = {"format", 0, "FORMAT", "text (the default), json or html"},
            [OUTPUT] = {"output", 'o', "FILE", "write to FILE instead of standard output"},
            [VERBOSE] = {"verbose", 'v', NULL, "show the whole stack, every GPU and every process"},
            [CHECK] = {"check", 0, NULL, "exit with status 1 unless the outcome is ok"},
            [ATTEMPT] = {"attempt", 0, "N", "report on the Nth attempt instead of the newest"},
            [RULES] = {"rules", 0, "FILE", "add your own stage rules (default: $VRAMTRACE_RULES)"},
        },
    .run = run,
};
