/* A trace that has wrapped many times says what the whole one does.
 * `make test-endurance` runs the longer cases. */
#include <stdlib.h>

#include "tests/support/harness.h"

#define STEPS 1000
#define LEAKED (8000 * MIB)

/* Also checks the ledger against the simulator's, which the server prints as it ends. */
static json_t *serve(int max_mb, const char *arguments)
{
    struct result result = sh(
        "rm -rf vramtrace-runs; VRAMTRACE_MAX_MB=%d $TRACE $GPU long_server %s", max_mb, arguments);
    assert_int_equal(result.status, 1);
    assert_true(atol(sh_ok("stat -c %%s vramtrace-runs/*/*.vrt").out) <= max_mb * MIB);
    json_t *json = report();
    assert_int_equal(has_limit(json, "VRAMTRACE_MAX_MB"), max_mb == 1);
    assert_int_equal(number_at(json, "devices.0.traced_bytes"), atoll(result.out));
    return json;
}

static void assert_same_at(json_t *a, json_t *b, const char *path)
{
    assert_non_null(at(a, path));
    assert_string_equal(json_dumps(at(a, path), JSON_ENCODE_ANY | JSON_SORT_KEYS),
                        json_dumps(at(b, path), JSON_ENCODE_ANY | JSON_SORT_KEYS));
}

static void assert_same_findings(json_t *a, json_t *b)
{
    static const char *const paths[] = {"events",
                                        "devices.0.stages",
                                        "devices.0.peaks",
                                        "devices.0.free_bytes",
                                        "verdict.outcome",
                                        "verdict.cause",
                                        "verdict.culprit_stage",
                                        "verdict.failed_stage",
                                        "verdict.phase",
                                        "verdict.requested_bytes",
                                        "verdict.shortfall_bytes",
                                        "verdict.recovered_failures",
                                        "verdict.growth.kind"};
    for (size_t i = 0; i < COUNT(paths); i++)
        assert_same_at(a, b, paths[i]);
}

static void assert_whole_leak(json_t *json)
{
    assert_string_equal(text_at(json, "verdict.cause"), "leak");
    assert_int_equal(number_at(json, "verdict.growth.leak.bytes"), LEAKED);
    assert_int_equal(number_at(json, "verdict.growth.leak.allocations"), STEPS);
    assert_string_equal(text_at(json, "verdict.growth.leak.frame.function"), "remember_request");
    assert_int_equal(number_at(json, "verdict.recovered_failures"), STEPS / 100);
}

static void a_leak_is_measured_across_the_gap(void **state)
{
    (void)state;
    json_t *wrapped = serve(1, "leak 1000 400");
    assert_whole_leak(wrapped);
    assert_true(json_array_size(at(wrapped, "processes.0.history")) >= 4);
    assert_whole_leak(
        sh_json("vramtrace pack -o all.zip >&2; vramtrace report --format json all.zip"));
}

/* The ring goes round dozens of times, and what it holds at the end has under 2% of the card's
 * worth of the leak. */
static void a_slow_leak_outlasts_the_ring(void **state)
{
    (void)state;
    json_t *whole = serve(1024, "leak 1000 3000"), *wrapped = serve(1, "leak 1000 3000");
    assert_whole_leak(whole);
    assert_whole_leak(wrapped);
    assert_same_findings(whole, wrapped);
    assert_same_at(whole, wrapped, "verdict.growth.stages");

    /* The history is bounded, and has the one brief peak that the program made. */
    json_t *history = at(wrapped, "processes.0.history"), *then;
    assert_in_range(json_array_size(history), 24, 32);
    int64_t half_way = number_at(wrapped, "devices.0.traced_bytes") - LEAKED / 2;
    size_t i, peaks = 0;
    json_array_foreach (history, i, then) {
        int64_t peak = number_at(then, "peak_traced_bytes");
        if (peak > number_at(then, "traced_bytes")) {
            assert_int_equal(peak, half_way + 3000 * MIB);
            peaks++;
        }
    }
    assert_int_equal(peaks, 1);
    assert_true(number_at(json_array_get(history, i - 1), "traced_bytes") >
                half_way + LEAKED / 2 - number_at(wrapped, "devices.0.total_bytes") / 50);

    json_t *packed =
        sh_json("vramtrace pack -o all.zip >&2; vramtrace report --format json all.zip");
    assert_whole_leak(packed);
    assert_same_at(packed, wrapped, "processes.0.history");
}

static void growth_that_was_not_steady_is_still_no_leak(void **state)
{
    (void)state;
    static const char *const runs[] = {"early 600 1000", "late 600 1000"};
    for (size_t i = 0; i < COUNT(runs); i++) {
        json_t *whole = serve(1024, runs[i]);
        assert_string_equal(text_at(whole, "verdict.growth.kind"), "spike");
        assert_same_findings(whole, serve(1, runs[i]));
    }
}

static void a_start_up_longer_than_the_first_chunk_is_not_growth(void **state)
{
    (void)state;
    json_t *wrapped = serve(1, "leak 1000 1000 150000");
    assert_string_equal(text_at(wrapped, "verdict.cause"), "leak");
    assert_int_equal(number_at(wrapped, "verdict.growth.stages.kv_cache"), 0);
    assert_within_percent(number_at(wrapped, "verdict.growth.leak.bytes"), LEAKED, 10);
}

int main(void)
{
    const struct CMUnitTest quick[] = {TEST(a_leak_is_measured_across_the_gap)};
    const struct CMUnitTest thorough[] = {
        TEST(a_slow_leak_outlasts_the_ring),
        TEST(growth_that_was_not_steady_is_still_no_leak),
        TEST(a_start_up_longer_than_the_first_chunk_is_not_growth),
    };
    return getenv("THOROUGH") ? cmocka_run_group_tests_name("weeks", thorough, NULL, NULL)
                              : cmocka_run_group_tests_name("weeks", quick, NULL, NULL);
}
