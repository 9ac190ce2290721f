/* A container that restarts, with C programs for ranks. tests/engines/pod_test.c has vLLM. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

#define POD "VRAMTRACE_DIR=traces VRAMTRACE_RUN=job $ROOT/tests/support/pod "
#define IN_POD(function) cmocka_unit_test_setup_teardown(function, prepare, leave_scratch)

/* Rank 1 runs out, and the server kills rank 0. The weights tell the starts apart. As in an
 * engine, both ranks are running before either uses its GPU. */
static const char server[] =
    "cd scratch; rm -f born up; "
    "script13 await=born device=0 weights=1024 touch=up await=never & "
    "script13 touch=born await=up device=1 weights=$(($1 * 1024)) kv=30000 exit=1; "
    "kill -9 $!; exit 1";

static int prepare(void **state)
{
    setenv("SERVER", server, 1);
    return enter_scratch(state);
}

static void need_namespaces(void)
{
    need("unshare -r -m -p -f --mount-proc true");
}

static json_t *assert_crash_is_picked(int start)
{
    json_t *json = sh_json("vramtrace report --format json traces");
    assert_verdict(json, "oom", "kv_cache", "kv_init");
    assert_int_equal(number_at(json, "verdict.device"), 1);
    assert_int_equal(number_at(json, "devices.1.stages.weights"), start * GIB);
    assert_int_equal(json_array_size(at(json, "processes")), 2);
    return json;
}

static void restart_five_times(const char *launcher, bool writes_verdict)
{
    need_namespaces();
    for (int start = 1; start <= 6; start++) {
        struct result result =
            sh(POD "%s simgpu run --gpus 2 -- bash -c \"$SERVER\" server %d", launcher, start);
        assert_int_equal(result.status, 1);
        assert_contains(result.err, "vramtrace: GPU 1 is out of memory");
        assert_contains(result.err, format_text(": weights %d.00, context 0.31, ", start));
        const char *message = sh_ok("cat termination-log").out;
        if (writes_verdict) {
            assert_contains(message, "Out of GPU memory while allocating the KV cache.");
            assert_contains(message, format_text("weights            %d.00 GiB", start));
        }
        assert_int_equal(number_at(assert_crash_is_picked(start), "attempts"), start);
    }
    /* The next start is still loading when someone looks. */
    sh_ok("rm scratch/up; { " POD "%s $GPU script13 weights=100 touch=scratch/up await=scratch/end "
          ">/dev/null 2>&1; touch ended; } & await scratch/up",
          launcher);
    json_t *json = sh_json("vramtrace report --format json traces; touch scratch/end; await ended");
    assert_int_equal(number_at(json, "attempts"), 7);
    assert_int_equal(number_at(json, "attempt"), 6);
    assert_verdict(json, "oom", "kv_cache", "kv_init");
    assert_string_equal(sh_ok("cat termination-log").out, "");
}

static void the_container_is_what_it_claims(void **state)
{
    (void)state;
    need_namespaces();
    struct result result = sh(POD "sh -c 'echo $$ $(id -u) $(hostname); touch here'");
    assert_string_equal(result.out, "1 1000 pod\n");
    assert_contains(result.err, "Read-only file system");
}

static void run_explains_each_of_five_restarts(void **state)
{
    (void)state;
    restart_five_times("vramtrace run --", true);
    assert_string_equal(sh_ok("grep -l 'out of memory' traces/job/pod-1.*log | wc -l").out, "6\n");
}

static void so_does_the_bare_preload(void **state)
{
    (void)state;
    restart_five_times("$TRACE", false);
}

/* The first start's parent is killed, and so has no time of death. The second's has no trace. */
static void a_repeated_pid_does_not_join_two_starts(void **state)
{
    (void)state;
    need_namespaces();
    sh(POD "$TRACE $GPU sh -c 'script13 weights=1 fork join kill; true'");
    sh(POD "$TRACE $GPU sh -c 'script13 sleep=20 fork weights=2 kv=30000 exit=1 join; true'");
    json_t *json = sh_json("vramtrace report --format json traces");
    json_t *first = sh_json("vramtrace report --format json --attempt 1 traces");
    assert_int_equal(number_at(json, "processes.0.parent_pid"),
                     number_at(first, "processes.0.pid"));
    assert_int_equal(number_at(json, "attempts"), 2);
    assert_outcome(json, "oom");
}

static void a_crash_loop_reuses_names_and_stays_bounded(void **state)
{
    (void)state;
    need_namespaces();
    for (int start = 1; start <= 6; start++)
        sh("VRAMTRACE_KEEP=1 " POD "vramtrace run -- simgpu run --gpus 2 -- bash -c \"$SERVER\" "
           "server %d",
           start);
    assert_int_equal(number_at(assert_crash_is_picked(6), "attempts"), 3);
    assert_string_equal(sh_ok("ls traces/job | wc -l").out, "9\n");
    assert_int_equal(number_at(sh_json("vramtrace report --format json --attempt 1 traces"),
                               "devices.1.stages.weights"),
                     GIB);
}

static void without_a_volume_it_traces_to_the_temporary_directory(void **state)
{
    (void)state;
    need_namespaces();
    struct result result =
        sh("$ROOT/tests/support/pod vramtrace run -- $GPU script13 kv=30000 exit=1");
    assert_contains(result.err, "Read-only file system");
    assert_contains(sh_ok("cat termination-log").out, "Out of GPU memory");
    assert_outcome(sh_json("vramtrace report --format json scratch/vramtrace-runs-1000"), "oom");
}

static void as_pid_1_it_reaps_orphans_and_passes_signals(void **state)
{
    (void)state;
    need_namespaces();
    /* A zombie keeps its entry in /proc. */
    sh_ok(POD "vramtrace run -- bash -c 'orphan=$(sh -c \"sleep 0.05 & echo \\$!\"); "
              "for _ in {1..6000}; do [ -e /proc/$orphan ] || exit 0; sleep 0.01; done; exit 1'");
    static const struct {
        const char *trap;
        int status;
    } cases[] = {{"trap \"exit 42\" TERM", 42}, {"true", 128 + 15}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_int_equal(sh("rm -f scratch/up; " POD
                            "vramtrace run -- bash -c '%s; touch scratch/up; "
                            "while :; do sleep 0.05; done' & await scratch/up; "
                            "kill $(cat /proc/$!/task/$!/children); wait $!",
                            cases[i].trap)
                             .status,
                         cases[i].status);
}

static void the_termination_log_is_only_an_existing_file(void **state)
{
    (void)state;
    const char *crash = "-- $GPU script13 kv=30000 exit=1";
    assert_contains(sh("vramtrace run --termination-log missing %s", crash).err,
                    "cannot write to missing: No such file");
    assert_contains(
        sh("echo kept >file; ln -s file link; vramtrace run --termination-log link %s", crash).err,
        "cannot write to link: not a regular file");
    assert_string_equal(sh_ok("cat file; test ! -e missing").out, "kept\n");
    sh("vramtrace run --termination-log file %s", crash);
    assert_string_equal(sh_ok("head -1 file").out,
                        "Out of GPU memory while allocating the KV cache.\n");
}

static void the_programs_own_message_stays_and_the_whole_fits(void **state)
{
    (void)state;
    sh("touch file; vramtrace run --termination-log file -- $GPU sh -c "
       "'yes mine | head -780 >file; script13 kv=30000 exit=1'");
    const char *message = sh_ok("cat file").out;
    assert_int_equal(count_of(message, "mine\n"), 780);
    assert_contains(message, "\nOut of GPU memory while allocating the KV cache.\n");
    assert_in_range(strlen(message), 3900, 4096);
    assert_int_equal(message[strlen(message) - 1], '\n');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_POD(the_container_is_what_it_claims),
        IN_POD(run_explains_each_of_five_restarts),
        IN_POD(so_does_the_bare_preload),
        IN_POD(a_repeated_pid_does_not_join_two_starts),
        IN_POD(a_crash_loop_reuses_names_and_stays_bounded),
        IN_POD(without_a_volume_it_traces_to_the_temporary_directory),
        IN_POD(as_pid_1_it_reaps_orphans_and_passes_signals),
        TEST(the_termination_log_is_only_an_existing_file),
        TEST(the_programs_own_message_stays_and_the_whole_fits),
    };
    return cmocka_run_group_tests_name("pod", tests, NULL, NULL);
}
