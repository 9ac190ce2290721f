/* Causes and fixes, on small programs. tests/engines/matrix_test.c has them on real engines. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

/* The simulated card has 24576 MiB, of which the driver takes 384 and a context 320. */
#define ROOM_MIB (24576 - 384 - 320)
#define PYTHON "simgpu run --driver-only -- python3 -B $ROOT/tests/programs/"

static json_t *assert_cause(const char *cause, const char *culprit)
{
    json_t *json = report();
    assert_string_equal(text_at(json, "verdict.cause"), cause);
    assert_string_equal(text_at(json, "verdict.culprit_stage"), culprit);
    sh_ok("rm -r vramtrace-runs");
    return json;
}

static void a_neighbour_is_to_blame_only_if_it_decides(void **state)
{
    (void)state;
    sh("$TRACE simgpu run --neighbour 9000 -- script13 weights=10000 kv=6000 exit=1");
    json_t *json = assert_cause("other_process", "null");
    assert_int_equal(number_at(json, "verdict.shortfall_bytes"),
                     (9000 + 10000 + 6000 - ROOM_MIB) * MIB);
    assert_string_equal(text_at(json, "verdict.shortfall_basis"), "at_least");
    assert_int_equal(number_at(json, "fixes.0.frees_bytes"), 9000 * MIB);
    assert_int_equal(json_array_size(at(json, "fixes.0.args")), 0);

    sh("$TRACE simgpu run --neighbour 500 -- script13 weights=10000 kv=16000 exit=1");
    assert_cause("kv_too_large", "kv_cache");
}

static void weights_of_unknown_size_decide_only_on_an_empty_card(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 weights=23000 weights=1000 exit=1");
    assert_cause("weights_too_large", "weights");
    sh("$TRACE simgpu run --neighbour 9000 -- script13 weights=14000 weights=1000 exit=1");
    assert_cause("unknown", "null");
}

static void the_last_straw_is_not_the_cause(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 alloc=23860 kv=20 exit=1");
    assert_cause("unknown", "null");
}

static void steady_growth_from_one_site_is_a_leak(void **state)
{
    (void)state;
    int fitting = (ROOM_MIB - 1000) / 100;
    sh("$TRACE $GPU script13 weights=1000 $(yes 'alloc=100 alloc=1 free' | head -%d) alloc=100 "
       "exit=1",
       fitting);
    assert_contains(sh_ok("vramtrace report").out, "Memory is leaking");
    json_t *json = assert_cause("leak", "null");
    assert_string_equal(text_at(json, "verdict.growth.kind"), "steady");
    assert_int_equal(number_at(json, "verdict.growth.leak.bytes"), MIB * 100 * fitting);
    assert_int_equal(number_at(json, "verdict.growth.leak.allocations"), fitting);
    assert_string_equal(text_at(json, "verdict.growth.leak.frame.function"), "allocate");
}

static void a_burst_after_steady_work_is_a_spike(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 weights=1000 $(yes 'alloc=100 free' | head -500) $(yes alloc=1000 | "
       "head -23) exit=1");
    json_t *json = assert_cause("unknown", "null");
    assert_string_equal(text_at(json, "verdict.growth.kind"), "spike");
    assert_int_equal(number_at(json, "verdict.growth.stages.unknown"), 22000 * MIB);
}

static void an_illegal_access_is_no_shortage(void **state)
{
    (void)state;
    sh_ok("$TRACE " PYTHON
          "python_host.py worker_error 'CUDA error: an illegal memory access was encountered'");
    assert_contains(text_at(report(), "verdict.summary"), "illegal memory access");
    assert_outcome(assert_cause("null", "null"), "other_error");
}

static void a_failed_cpu_allocation_is_the_hosts(void **state)
{
    (void)state;
    sh_ok("$TRACE " PYTHON "python_host.py worker_error 'DefaultCPUAllocator: not enough memory'");
    assert_contains(text_at(report(), "verdict.summary"), "Out of host memory");
    assert_outcome(assert_cause("null", "null"), "host_oom");
}

/* The child raises the count in a made-up cgroup tree, as the kernel would, and is killed. */
static void a_kill_is_the_kernels_only_with_a_witness(void **state)
{
    (void)state;
    NEEDS_MOUNTS();
    for (int kills = 3; kills <= 4; kills++) {
        sh("mkdir -p tree/memory; cd tree; echo 1000000 | tee memory.current "
           "memory/memory.usage_in_bytes; "
           "printf 'oom 0\\noom_kill 3\\n' | tee memory.events memory/memory.oom_control; cd ..; "
           "unshare -r -m bash -c 'mount --bind tree /sys/fs/cgroup; $TRACE " PYTHON
           "python_host.py child_killed %d'",
           kills);
        assert_outcome(assert_cause("null", "null"), kills > 3 ? "host_oom" : "killed");
    }
}

static json_t *fix_with(json_t *json, const char *flag)
{
    json_t *fix;
    size_t i;
    json_array_foreach (at(json, "fixes"), i, fix)
        if (strcmp(text_at(fix, "args.0"), flag) == 0)
            return fix;
    fail_msg("no fix starts with %s", flag);
    return NULL;
}

/* vLLM says that it has 5 GiB for the cache, and Llama 3 8B takes 128 KiB a token. */
static void a_refusal_gets_a_length_that_fits_with_or_without_the_model(void **state)
{
    (void)state;
    static const char *const models[] = {"$ROOT/tests/engines/models/llama-3-8b", "missing",
                                         "broken", "strange"};
    sh_ok("mkdir broken strange; echo '{\"a' >broken/config.json; echo '{\"model_type\": \"x\"}' "
          ">strange/config.json");
    for (size_t i = 0; i < COUNT(models); i++) {
        assert_string_equal(sh("$TRACE " PYTHON "fake_vllm.py 0.10.2 %s", models[i]).out, "");
        assert_int_equal(sh("grep -r canary vramtrace-runs").status, 1);
        json_t *json = assert_cause("kv_too_large", "kv_cache"),
               *fix = fix_with(json, "--max-model-len");
        int64_t tokens = number_at(fix, "settings.max_model_len"), fitting = 5 * GIB / (128 << 10);
        assert_in_range(tokens, fitting * 85 / 100, fitting);
        assert_int_equal(atol(text_at(fix, "args.1")), tokens);
        assert_within_percent(number_at(json, "verdict.shortfall_bytes"), 11 * GIB, 0.1);
        assert_true(number_at(fix, "frees_bytes") >= number_at(json, "verdict.shortfall_bytes"));
        assert_string_equal(text_at(json, "settings.max_model_len"), "131072");
        assert_string_equal(text_at(json, "versions.vllm"), "0.10.2");
        assert_contains(text_at(json, "will_not_help.0.change"), "lower --gpu-memory-utilization");
        assert_int_equal(has_limit(json, "dimensions are unknown"), i > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_neighbour_is_to_blame_only_if_it_decides),
        TEST(weights_of_unknown_size_decide_only_on_an_empty_card),
        TEST(the_last_straw_is_not_the_cause),
        TEST(steady_growth_from_one_site_is_a_leak),
        TEST(a_burst_after_steady_work_is_a_spike),
        TEST(an_illegal_access_is_no_shortage),
        TEST(a_failed_cpu_allocation_is_the_hosts),
        TEST(a_kill_is_the_kernels_only_with_a_witness),
        TEST(a_refusal_gets_a_length_that_fits_with_or_without_the_model),
    };
    return cmocka_run_group_tests_name("causes", tests, NULL, NULL);
}
