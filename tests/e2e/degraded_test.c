/* Runs that fail nowhere, and still do not fit the card. */
#include "tests/support/harness.h"

/* The simulator's card, less the driver's reserve and a context. */
#define ROOM ((24576 - 384 - 320) * MIB)

static json_t *degraded_report(const char *culprit, int64_t bytes)
{
    json_t *json = report();
    assert_verdict(json, "degraded", "null", "null");
    assert_string_equal(text_at(json, "verdict.cause"), "spill");
    assert_string_equal(text_at(json, "verdict.culprit_stage"), culprit);
    assert_string_equal(text_at(json, "verdict.degraded.kind"), "spill");
    assert_within_percent(number_at(json, "verdict.degraded.bytes"), bytes, 1);
    assert_int_equal(json_array_size(at(json, "fixes")), 1);
    assert_int_equal(sh("vramtrace report --check").status, 1);
    return json;
}

static void oversubscribed_managed_memory_is_a_spill(void **state)
{
    (void)state;
    struct result result = sh_ok("$GPU vramtrace run -- script13 weights=10000 managed=20000");
    assert_contains(result.err, "spilled to system RAM");
    json_t *json = degraded_report("null", 30000 * MIB - ROOM);
    assert_int_equal(json_array_size(at(json, "will_not_help")), 0);
}

static void managed_memory_that_fits_is_ok(void **state)
{
    (void)state;
    assert_string_equal(sh_ok("$GPU vramtrace run -- script13 weights=10000 managed=13000").err,
                        "");
    json_t *json = report();
    assert_outcome(json, "ok");
    assert_true(json_is_null(at(json, "verdict.degraded")));
}

static void wsl2_spills_instead_of_failing(void **state)
{
    (void)state;
    sh_ok("$TRACE simgpu run --platform wsl2 -- script13 weights=15000 kv=12000");
    json_t *json = degraded_report("kv_cache", 27000 * MIB - ROOM);
    assert_contains(text_at(json, "will_not_help.0.change"), "Prefer No Sysmem Fallback");
    sh_ok(
        "rm -r vramtrace-runs; $TRACE simgpu run --platform wsl2 -- script13 weights=25000 kv=100");
    degraded_report("weights", 25100 * MIB - ROOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(oversubscribed_managed_memory_is_a_spill),
        TEST(managed_memory_that_fits_is_ok),
        TEST(wsl2_spills_instead_of_failing),
    };
    return cmocka_run_group_tests_name("degraded", tests, NULL, NULL);
}
