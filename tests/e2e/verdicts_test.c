/* How a run ended, and what the shim says as it happens. */
#include <string.h>

#include "tests/support/harness.h"

static void a_fatal_failure_survives_any_end(void **state)
{
    (void)state;
    static const char *const ends[] = {"exit=1", "_exit=3", "abort", "kill", "free kill"};
    for (size_t i = 0; i < COUNT(ends); i++) {
        sh("rm -rf vramtrace-runs; $TRACE $GPU script13 weights=15000 kv=12000 %s", ends[i]);
        json_t *json = report();
        assert_verdict(json, "oom", "kv_cache", "kv_init");
        assert_int_equal(number_at(json, "verdict.requested_bytes"), 12000 * MIB);
        assert_int_equal(number_at(json, "verdict.device"), 0);
        assert_int_equal(number_at(json, "devices.0.stages.weights"), 15000 * MIB);
        assert_string_equal(text_at(json, "devices.0.sites.0.stage"), "weights");
    }
}

static void a_recovered_failure_is_no_oom(void **state)
{
    (void)state;
    static const struct {
        const char *words, *outcome;
    } cases[] = {
        {"kv=30000 kv=1000", "ok"},
        {"kv=30000", "ok"},
        {"kv=30000 kv=1000 kill", "killed"},
        {"kv=30000 kv=1000 exit=2", "other_error"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        sh("rm -rf vramtrace-runs; $TRACE $GPU script13 weights=100 %s", cases[i].words);
        json_t *json = report();
        assert_outcome(json, cases[i].outcome);
        assert_string_equal(text_at(json, "verdict.failed_stage"), "null");
        assert_int_equal(number_at(json, "verdict.recovered_failures"), 1);
    }
}

static void another_threads_allocation_is_no_recovery(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 kv=30000 thread alloc=1 abort");
    assert_verdict(report(), "oom", "kv_cache", "kv_init");
}

static void the_last_failure_is_the_one_reported(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 kv=30000 kv=1000 weights=40000 exit=1");
    assert_verdict(report(), "oom", "weights", "load");
}

static void a_failure_in_a_capture_is_the_graphs(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 weights=100 capture alloc=30000 exit=1");
    assert_verdict(report(), "oom", "cuda_graph", "capture");
}

static void a_capture_covers_only_its_own_context(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 weights=10 capture reset alloc=50000 exit=1");
    assert_verdict(report(), "oom", "unknown", "unknown");
    sh("$TRACE simgpu run --gpus 2 -- script13 weights=10 capture device=1 alloc=50000 exit=1");
    assert_verdict(report(), "oom", "unknown", "unknown");
}

static void a_context_that_does_not_fit_is_an_oom(void **state)
{
    (void)state;
    sh("$TRACE simgpu run --memory 4096 --neighbour 3600 -- script13 device=0");
    json_t *json = report();
    assert_verdict(json, "oom", "context", "startup");
    assert_int_equal(number_at(json, "devices.0.other_processes_bytes"), 3600 * MIB);
}

static void a_failed_address_reservation_is_no_oom(void **state)
{
    (void)state;
    struct result result = sh("$TRACE $GPU script13 reserve=1000000000 exit=1");
    assert_contains(result.out, "reserve gave 2");
    assert_string_equal(result.err, "");
    assert_outcome(report(), "other_error");
}

static void a_run_that_exits_shows_its_last_allocation(void **state)
{
    (void)state;
    sh_ok("$TRACE $GPU script13 weights=100 kv=50 free free");
    json_t *json = report();
    assert_outcome(json, "ok");
    assert_int_equal(number_at(json, "devices.0.stages.kv_cache"), 50 * MIB);
    assert_int_equal(sh("vramtrace report --check").status, 0);
}

static void a_live_run_is_running(void **state)
{
    (void)state;
    sh_ok("$TRACE $GPU script13 weights=100 kv=50 free close touch=up await=down &>/dev/null & "
          "await up");
    json_t *json = report();
    int status = sh("vramtrace report --check; code=$?; touch down; exit $code").status;
    assert_outcome(json, "running");
    assert_int_equal(number_at(json, "devices.0.stages.kv_cache"), 0);
    assert_int_equal(status, 1);
}

static void the_shim_speaks_once_in_two_lines(void **state)
{
    (void)state;
    struct result result = sh_ok("$TRACE $GPU script13 weights=15360 alloc=1024 "
                                 "$(yes 'weights=9000 alloc=1b' | head -100)");
    assert_int_equal(count_of(result.err, "\n"), 2);
    assert_contains(result.err,
                    "vramtrace: GPU 0 is out of memory in weights: weights 15.00, unknown 1.00, ");
    assert_contains(result.err, " of 24.00 GiB\n");
    /* The second line is a command that works. */
    assert_contains(sh_ok("%s", strstr(result.err, "vramtrace report")).out, "weights ");
}

static void the_text_report_fits_a_screen(void **state)
{
    (void)state;
    sh("$TRACE simgpu run --neighbour 350 -- $BUILD/examples/toy_server");
    const char *text = sh_ok("LC_ALL=C vramtrace report").out;
    assert_memory_equal(text, "Out of GPU memory while capturing CUDA graphs.\n", 47);
    assert_contains(text, "<- failed here, asking for");
    assert_contains(text, "  capture_graphs  toy_server+0x");
    assert_contains(text, "####");
    assert_in_range(count_of(text, "\n"), 15, 40);
    assert_contains(sh_ok("LC_ALL=C.UTF-8 vramtrace report -v").out, "████");
    sh_ok("$TRACE simgpu run --neighbour 350 -- $BUILD/examples/toy_server 0.7");
    assert_outcome(report(), "ok");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_fatal_failure_survives_any_end),
        TEST(a_recovered_failure_is_no_oom),
        TEST(another_threads_allocation_is_no_recovery),
        TEST(the_last_failure_is_the_one_reported),
        TEST(a_failure_in_a_capture_is_the_graphs),
        TEST(a_capture_covers_only_its_own_context),
        TEST(a_context_that_does_not_fit_is_an_oom),
        TEST(a_failed_address_reservation_is_no_oom),
        TEST(a_run_that_exits_shows_its_last_allocation),
        TEST(a_live_run_is_running),
        TEST(the_shim_speaks_once_in_two_lines),
        TEST(the_text_report_fits_a_screen),
    };
    return cmocka_run_group_tests_name("verdicts", tests, NULL, NULL);
}
