/* The shim on top of a malloc that fails, and beside other people's. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/unharmed.h"

#define FAILING "LD_PRELOAD=$BUILD/libvramtrace.so:$BUILD/programs/hosts/libfailing_malloc.so "

/* A trace may be missing, stop early or lack stacks, but it has to say so, and is never wrong. */
static void assert_right_or_owned_up_to(struct result traced)
{
    if (strstr(traced.err, "stopped ") || strstr(traced.err, "recording no trace")) {
        if (sh("ls vramtrace-runs/*/*.vrt").status == 0)
            assert_true(has_limit(report(), "recording stopped"));
        return;
    }
    json_t *json = report();
    int64_t weights = number_at(json, "devices.0.stages.weights");
    int64_t cache = number_at(json, "devices.0.stages.kv_cache");
    assert_true(weights == 0 || weights == 100 * MIB);
    assert_true(cache == 0 || cache == 50 * MIB);
    assert_true(weights + cache + number_at(json, "devices.0.stages.unknown") >= 150 * MIB);
}

/* Tries each N until the shim makes fewer allocations than that. */
static void fail_each_in_turn(const char *command, bool for_good)
{
    struct result plain = sh_ok("%s", command);
    int n = 1;
    for (;; n++) {
        struct result traced =
            sh("rm -rf refused vramtrace-runs; FAIL_FROM=%d FAIL_TO=%d " FAILING "%s", n,
               for_good ? 1000000000 : n, command);
        if (access("refused", F_OK) != 0)
            break;
        assert_same_run(traced, plain);
        assert_right_or_owned_up_to(traced);
    }
    print_message("%d allocations\n", n - 1);
    assert_true(n > 20);
    assert_usual_stages();
}

#define NATIVE "$GPU " AWKWARD "busy"
#define PYTHON                                                                             \
    "simgpu run --driver-only -- /usr/bin/python3 -B $ROOT/tests/programs/python_host.py " \
    "recovered"

static void one_malloc_fails(void **state)
{
    (void)state;
    fail_each_in_turn(NATIVE, false);
}

static void every_malloc_fails_from_some_point(void **state)
{
    (void)state;
    fail_each_in_turn(NATIVE, true);
}

/* The shim has to ask the loader for the plugin's runtime, and the loader allocates. */
static void every_malloc_fails_with_a_private_runtime(void **state)
{
    (void)state;
    fail_each_in_turn("$GPU " AWKWARD "dlclose", true);
}

static void one_malloc_fails_under_python(void **state)
{
    (void)state;
    fail_each_in_turn(PYTHON, false);
}

static void run_beside(const char *soname)
{
    static const char *const cases[] = {"dlerror", "fork_storm", "small_stack", "dlclose", "exec"};
    const char *orders[] = {format_text("$SHIM:%s", soname), format_text("%s:$SHIM", soname)};
    if (*sh("LD_PRELOAD=%s /bin/true", soname).err)
        skip();
    for (size_t order = 0; order < COUNT(orders); order++) {
        for (size_t i = 0; i < COUNT(cases); i++) {
            run_both_ways(0,
                          format_text("LD_PRELOAD=%s $GPU " AWKWARD "%s", orders[order], cases[i]));
            assert_usual_stages();
        }
        run_both_ways(
            0, format_text("LD_PRELOAD=%s $GPU $BUILD/programs/hosts/destructors", orders[order]));
        assert_usual_stages();
        run_both_ways(0, format_text("LD_PRELOAD=%s " PYTHON, orders[order]));
        assert_usual_stages();
    }
}

static void beside_jemalloc(void **state)
{
    (void)state;
    run_beside("libjemalloc.so.2");
}

static void beside_tcmalloc(void **state)
{
    (void)state;
    run_beside("libtcmalloc_minimal.so.4");
    run_beside("libtcmalloc.so.4"); /* this one brings libunwind into the global scope */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(one_malloc_fails),
        TEST(every_malloc_fails_from_some_point),
        TEST(every_malloc_fails_with_a_private_runtime),
        TEST(one_malloc_fails_under_python),
        TEST(beside_jemalloc),
        TEST(beside_tcmalloc),
    };
    return cmocka_run_group_tests_name("allocators", tests, NULL, NULL);
}
