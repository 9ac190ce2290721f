/* The shim's lock, tables, journal and sampler under ThreadSanitizer. */
#include "tests/support/harness.h"

#define THREADS 4
#define HOST \
    "VRAMTRACE_MAX_MB=1 simgpu run --driver-only -- $WITHOUT_ASLR $BUILD/threads/racing_host"

static void threads_do_not_race_in_the_shim(void **state)
{
    (void)state;
    assert_int_equal(count_of(sh_ok(HOST).err, "ThreadSanitizer"), 0);
    json_t *json = report();
    assert_int_equal(number_at(json, "devices.0.stages.weights"), 2 * MIB * THREADS);
    assert_int_equal(number_at(json, "devices.0.stages.kv_cache"), 0);
    assert_true(has_limit(json, "VRAMTRACE_MAX_MB")); /* so sealing and wrapping were covered */
}

static void a_race_would_be_reported(void **state)
{
    (void)state;
    struct result result = sh("TSAN_OPTIONS=halt_on_error=1 " HOST " race");
    assert_contains(result.err, "ThreadSanitizer: data race");
    assert_int_not_equal(result.status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(threads_do_not_race_in_the_shim),
        TEST(a_race_would_be_reported),
    };
    return cmocka_run_group_tests_name("races", tests, NULL, NULL);
}
