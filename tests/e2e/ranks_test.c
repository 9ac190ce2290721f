/* Parallel runs of which only a part was traced, or whose processes outlive one attempt. */
#include "tests/support/harness.h"
#include "vramtrace/format.h"

#define PYTHON_HOST "simgpu run --driver-only -- python3 $ROOT/tests/programs/python_host.py"
#define ALL_CLEAR "no GPU out-of-memory"

static void a_rank_without_the_preload_is_missed(void **state)
{
    (void)state;
    static const char run[] =
        "rm -rf vramtrace-runs up down; WORLD_SIZE=2 $TRACE simgpu run --gpus 2 -- bash -c '"
        "%s script13 device=1 weights=10 touch=up await=down & "
        "script13 weights=10 await=up touch=down exit=1; wait'";
    sh(run, "");
    assert_int_equal(json_array_size(at(report(), "limits")), 0);
    assert_contains(sh_ok("vramtrace report").out, ALL_CLEAR);

    sh(run, "LD_PRELOAD=${LD_PRELOAD#*:}");
    assert_true(has_limit(report(), "1 of 2 ranks left no trace"));
    assert_int_equal(count_of(sh_ok("vramtrace report").out, ALL_CLEAR), 0);
}

static void parallel_sizes_multiply(void **state)
{
    (void)state;
    sh("$TRACE " PYTHON_HOST " in_child fork -tp 2 --pipeline_parallel_size=3 -dp 1");
    assert_true(has_limit(report(), "5 of 6 ranks left no trace"));

    sh("WORLD_SIZE=nonsense $TRACE " PYTHON_HOST " in_child fork -tp -2 -pp 99999999999999999999");
    assert_false(has_limit(report(), "left no trace"));
}

static void one_process_may_be_every_rank(void **state)
{
    (void)state;
    sh_ok("WORLD_SIZE=2 $TRACE simgpu run --gpus 2 -- script13 weights=10 device=1 weights=10");
    assert_false(has_limit(report(), "left no trace"));
}

static void the_parents_trace_alone_clears_nobody(void **state)
{
    (void)state;
    sh_ok("child=$($TRACE " PYTHON_HOST " in_child fork); rm vramtrace-runs/*/*-$child.vrt");
    const char *text = sh_ok("vramtrace report").out;
    assert_contains(text, "Ended by RuntimeError. No process that used a GPU left a trace");
    assert_int_equal(count_of(text, ALL_CLEAR), 0);
    assert_true(has_limit(report(), "left a trace"));
}

static json_t *report_while_worker_lives(const char *work)
{
    sh("rm -rf vramtrace-runs down; $TRACE " PYTHON_HOST " outlived %s", work);
    json_t *json = report();
    sh("touch down; for trace in vramtrace-runs/*/*.vrt; do flock -s $trace true; done");
    assert_string_equal(text_at(json, "processes.0.end"), "running");
    return json;
}

static void a_worker_may_outlive_the_driver_that_it_brought_down(void **state)
{
    (void)state;
    json_t *json = report_while_worker_lives("swallowed");
    assert_verdict(json, "oom", "kv_cache", "kv_init");
    assert_int_equal(number_at(json, "verdict.pid"), number_at(json, "processes.0.pid"));
    assert_int_equal(number_at(json, "verdict.recovered_failures"), 0);

    assert_outcome(report_while_worker_lives("recovered"), "other_error");
}

static void a_kill_from_a_shell_is_no_dismissal(void **state)
{
    (void)state;
    sh("$TRACE $GPU bash -c 'script13 weights=10 touch=up await=down & "
       "until [ -e up ]; do sleep 0.01; done; kill -9 $!; wait'");
    assert_outcome(report(), "killed");
}

static void a_worker_that_works_on_was_not_dismissed(void **state)
{
    (void)state;
    const char *host = "$TRACE simgpu run --driver-only -- python3 "
                       "$ROOT/tests/programs/python_host.py told_to_end";
    sh_ok("%s rests", host);
    assert_outcome(report(), "ok");
    sh_ok("%s works", host);
    assert_outcome(report(), "killed");
}

/* The worker is older than the attempt that fails. Its header is edited to make the wait long. */
static void a_worker_kept_idle_belongs_to_the_later_attempt(void **state)
{
    (void)state;
    const char *idle =
        sh_ok("export VRAMTRACE_RUN=job; "
              "$TRACE $GPU script13 touch=up await=go sleep=1000 weights=10 & await up; "
              "$TRACE $GPU script13 kv=30000 exit=1 &>/dev/null; touch go; wait; "
              "ls vramtrace-runs/job/*-$!.vrt | tr -d '\\n'")
            .out;
    size_t offset = offsetof(struct vt_header, idle_s);
    sh_ok("[ $(od -An -tu4 -j%zu -N4 %s) -ge 1 ]", offset, idle);
    assert_int_equal(number_at(report(), "attempts"), 1);

    sh_ok("printf '\\xff\\xff' | dd of=%s bs=1 seek=%zu conv=notrunc", idle, offset);
    json_t *json = report();
    assert_int_equal(number_at(json, "attempts"), 2);
    assert_outcome(json, "ok");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_rank_without_the_preload_is_missed),
        TEST(parallel_sizes_multiply),
        TEST(one_process_may_be_every_rank),
        TEST(the_parents_trace_alone_clears_nobody),
        TEST(a_worker_may_outlive_the_driver_that_it_brought_down),
        TEST(a_kill_from_a_shell_is_no_dismissal),
        TEST(a_worker_that_works_on_was_not_dismissed),
        TEST(a_worker_kept_idle_belongs_to_the_later_attempt),
    };
    return cmocka_run_group_tests_name("ranks", tests, NULL, NULL);
}
