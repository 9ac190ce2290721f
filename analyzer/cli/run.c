/* vramtrace run */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "analyzer/advise/advise.h"
#include "analyzer/cli/cli.h"
#include "analyzer/cli/launcher.h"
#include "analyzer/cli/shim_path.h"
#include "analyzer/diagnose/diagnose.h"
#include "analyzer/render/render.h"
#include "analyzer/rules.h"
#include "common/places.h"

enum { DIR, NO_LOG, RULES };

static void prepend(const char *variable, const char *value)
{
    const char *old = getenv(variable);
    setenv(variable, old && *old ? arena_format("%s:%s", value, old) : value, 1);
}

static void preload(const char *shim)
{
    /* LD_PRELOAD splits at blanks, and has no way to quote them. */
    if (strchr(shim, ' ')) {
        prepend("LD_LIBRARY_PATH", dirname(arena_format("%s", shim)));
        shim = SHIM_NAME;
    }
    prepend("LD_PRELOAD", shim);
}

/* Only on the attempt that just ran: a named run may hold older ones. */
static void report_on_failure(const char *folder, uint64_t since_us)
{
    struct discovery found;
    struct report report;
    const char *problem = discover(&found, &folder, 1);
    if (!problem && found.attempts.items[found.attempts.count - 1].end_us < since_us)
        return;
    if (problem ||
        (problem = diagnose_in_depth(&found, found.attempts.count, DEPTH_OUTLINE, &report))) {
        cli_error("%s", problem);
        return;
    }
    advise(&report);
    if (outcome_is_failure(report.verdict.outcome)) {
        fputc('\n', stderr);
        render_text(&report, cli_render_options(stderr, false), stderr);
    }
}

static int run(const char *const *values, char **command, int count)
{
    if (!count)
        return cli_error("no command to run; try 'vramtrace run -- vllm serve MODEL'");
    uint64_t max_bytes = vt_max_file_bytes(getenv("VRAMTRACE_MAX_MB"));
    if (!max_bytes)
        return cli_error("VRAMTRACE_MAX_MB must be a positive whole number");
    const char *problem = rules_choose(values[RULES]);
    if (problem)
        return cli_error("%s", problem);
    if (values[RULES])
        setenv(VT_RULES_VARIABLE, values[RULES], 1);
    const char *shim = shim_path();
    if (!shim)
        return cli_error(SHIM_NOT_FOUND);

    struct vt_places places;
    char name[VT_RUN_NAME_BYTES], folder[PATH_MAX], host[64] = "";
    vt_places_init(&places, values[DIR] ? values[DIR] : getenv("VRAMTRACE_DIR"), getenv("TMPDIR"));
    if (!vt_places_set_mode(&places, getenv("VRAMTRACE_MODE")))
        return cli_error(VT_BAD_MODE);
    vt_run_name(name, getenv("VRAMTRACE_RUN"));
    bool had_directory = access(places.dir[0], F_OK) == 0;
    int place = 0;
    for (; place < VT_PLACES && !vt_place_make_run(&places, place, name, folder); place++)
        cli_error("cannot write to %s: %s", places.dir[place], strerror(errno));
    bool has_folder = place < VT_PLACES;
    gethostname(host, sizeof host - 1);
    const char *log = has_folder && !values[NO_LOG]
                          ? arena_format("%s/%s-%d.log", folder, host, (int)getpid())
                          : NULL;

    setenv("VRAMTRACE_DIR", places.dir[has_folder ? place : 0], 1);
    setenv("VRAMTRACE_RUN", name, 1);
    preload(shim);
    struct timeval start;
    gettimeofday(&start, NULL);
    int status = launch(command, log, max_bytes);
    if (status < 0)
        return cli_error("cannot start %s: %s", command[0], strerror(errno));

    if (has_folder && vt_folder_has_trace(folder)) {
        report_on_failure(folder, (uint64_t)start.tv_sec * 1000000 + (uint64_t)start.tv_usec);
    } else if (has_folder) { /* a program that never used a GPU leaves nothing */
        if (log) {
            unlink(log);
            unlink(arena_format("%s.1", log));
        }
        if (rmdir(folder) == 0 && (place > 0 || !had_directory))
            rmdir(places.dir[place]);
    }
    return mirror_status(status);
}

const struct cli_command run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "Run a command under the shim, and report if it fails.",
    .details = "The command's output passes through and is kept beside the trace.\n"
               "Signals are passed on, and the exit status is the command's.",
    .takes_command = true,
    .options =
        {
            [DIR] = {"dir", 'd', "DIR",
                     "where runs go (default: $VRAMTRACE_DIR, or ./vramtrace-runs)"},
            [NO_LOG] = {"no-log", 0, NULL, "keep no copy of the output"},
            [RULES] = {"rules", 0, "FILE", "add your own stage rules (default: $VRAMTRACE_RULES)"},
        },
    .examples =
        {
            {"Trace a server, and get the report if it fails", "vramtrace run -- vllm serve MODEL"},
            {"Keep the traces on a volume, without the log",
             "vramtrace run --dir /traces --no-log -- llama-server -m model.gguf"},
        },
    .run = run,
};
