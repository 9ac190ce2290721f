/* vramtrace run */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/advise/advise.h"
#include "analyzer/cli/cli.h"
#include "analyzer/cli/launcher.h"
#include "analyzer/cli/termination_log.h"
#include "analyzer/clock.h"
#include "analyzer/diagnose/diagnose.h"
#include "analyzer/render/render.h"
#include "analyzer/rules.h"
#include "analyzer/shim_path.h"
#include "common/places.h"
#include "common/retention.h"

enum { DIR, NO_LOG, RULES, TERMINATION };

/* Returns its descriptor and place, or -1 after saying what is wrong with each place. */
static int make_folder(const struct vt_places *places, const char *run, uint32_t keep, int *place)
{
    for (*place = 0; *place < VT_PLACES; ++*place) {
        int dir = vt_place_open(places, *place);
        if (dir >= 0)
            vt_prune(dir, keep);
        int folder = dir < 0 ? -1 : vt_place_open_run(places, dir, run);
        int error = errno;
        if (dir >= 0)
            close(dir);
        if (folder >= 0)
            return folder;
        cli_error("cannot write to %s: %s", places->dir[*place], vt_place_trouble(error));
    }
    *place = 0;
    return -1;
}

/* A process that finds our place full or read-only goes on to a later one. */
static struct strings folders_with_traces(const struct vt_places *places, int first,
                                          const char *run)
{
    struct strings folders = {0};
    char folder[PATH_MAX];
    for (int place = first; place < VT_PLACES; place++) {
        vt_place_run_path(places, place, run, folder);
        if (vt_place_is_usable(places, place) && vt_folder_has_trace(folder))
            strings_add_once(&folders, arena_copy(folder));
    }
    return folders;
}

/* Only on the attempt that just ran: a named run may hold older ones. */
static void report_on_failure(struct strings folders, uint64_t since_us,
                              const struct termination_log *termination)
{
    struct discovery found;
    struct report report;
    const char *problem = discover(&found, folders.items, folders.count);
    if (!problem && found.attempts.items[found.attempts.count - 1].end_us < since_us)
        return;
    if (problem ||
        (problem = diagnose_in_depth(&found, found.attempts.count, DEPTH_OUTLINE, &report))) {
        cli_error("%s", problem);
        return;
    }
    advise(&report);
    if (outcome_is_failure(report.verdict.outcome)) {
        termination_log_write(termination, &report);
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
        return cli_error(VT_BAD_MAX_MB);
    uint32_t keep = vt_keep_count(getenv("VRAMTRACE_KEEP"));
    if (!keep)
        return cli_error(VT_BAD_KEEP);
    const char *problem = rules_choose(values[RULES]);
    if (problem)
        return cli_error("%s", problem);
    if (values[RULES])
        setenv(VT_RULES_VARIABLE, values[RULES], 1);
    const char *shim = shim_path();
    if (!shim)
        return cli_error(SHIM_NOT_FOUND);

    struct vt_places places;
    char name[VT_RUN_NAME_BYTES], path[PATH_MAX];
    vt_places_init(&places, values[DIR] ? values[DIR] : getenv("VRAMTRACE_DIR"), getenv("TMPDIR"));
    if (!vt_places_set_mode(&places, getenv("VRAMTRACE_MODE")))
        return cli_error(VT_BAD_MODE);
    vt_run_name(name, getenv("VRAMTRACE_RUN"));
    bool had_directory = access(places.dir[0], F_OK) == 0;
    int place, folder = make_folder(&places, name, keep, &place);
    struct run_log log = {0};
    bool logs = folder >= 0 && !values[NO_LOG];
    if (logs)
        run_log_open(&log, folder, name, max_bytes);
    struct termination_log termination;
    problem = termination_log_find(&termination,
                                   values[TERMINATION] ? values[TERMINATION] : TERMINATION_LOG);
    if (problem && values[TERMINATION])
        cli_error("cannot write to %s: %s", values[TERMINATION], problem);

    setenv("VRAMTRACE_DIR", places.dir[place], 1);
    setenv("VRAMTRACE_RUN", name, 1);
    shim_preload(shim);
    uint64_t start_us = clock_now_us();
    int status = launch(command, logs ? &log : NULL);
    if (status < 0)
        return cli_error("cannot start %s: %s", command[0], strerror(errno));

    if (logs)
        run_log_finish(&log);
    struct strings folders = folders_with_traces(&places, place, name);
    if (folder >= 0 && folders.count) {
        report_on_failure(folders, start_us, &termination);
    } else if (folder >= 0) { /* a program that never used a GPU leaves nothing */
        run_log_remove(&log);
        vt_place_run_path(&places, place, name, path);
        if (rmdir(path) == 0 && (place > 0 || !had_directory))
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
            [TERMINATION] = {"termination-log", 0, "FILE",
                             "an existing file for the verdict (default: " TERMINATION_LOG ")"},
        },
    .examples =
        {
            {"Trace a server, and get the report if it fails", "vramtrace run -- vllm serve MODEL"},
            {"Keep the traces on a volume, without the log",
             "vramtrace run --dir /traces --no-log -- llama-server -m model.gguf"},
        },
    .run = run,
};
