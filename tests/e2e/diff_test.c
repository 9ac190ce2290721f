/* `vramtrace diff`. */
#include <string.h>

#include "tests/support/models.h"

#define FINISHES "weights=10000 kv=8000"
#define FAILS_IN_KV "weights=10000 kv=20000 exit=1"
#define FAILS_IN_WEIGHTS "weights=30000 exit=1"

static json_t *diff_of(const char *a, const char *b)
{
    sh("rm -rf a b; VRAMTRACE_DIR=a $TRACE $GPU script13 %s; "
       "VRAMTRACE_DIR=b $TRACE $GPU script13 %s",
       a, b);
    return sh_json("vramtrace diff a b --format json");
}

static void assert_change(json_t *diff, const char *kind, const char *name, const char *a,
                          const char *b)
{
    json_t *change;
    size_t i;
    json_array_foreach (at(diff, "changes"), i, change) {
        if (strcmp(text_at(change, "name"), name) == 0) {
            assert_string_equal(text_at(change, "kind"), kind);
            assert_string_equal(text_at(change, "a"), a);
            assert_string_equal(text_at(change, "b"), b);
            return;
        }
    }
    fail_msg("%s is not among the changes", name);
}

static void it_says_what_became_of_the_failure(void **state)
{
    (void)state;
    static const struct {
        const char *a, *b, *failure, *says;
    } cases[] = {
        {FAILS_IN_KV, FINISHES, "gone", "went away"},
        {FAILS_IN_KV, "weights=9000 kv=19000 exit=1", "same", "stayed where it was: kv_cache"},
        {FAILS_IN_WEIGHTS, FAILS_IN_KV, "moved", "from weights (load) to kv_cache (kv_init)"},
        {FINISHES, FAILS_IN_KV, "appeared", "A failure appeared"},
        {FAILS_IN_KV, "weights=10000 kill", "undecided", "did not finish"},
        {FAILS_IN_KV, "weights=10000 exit=3", "undecided", "did not finish"},
        {FINISHES, FINISHES, "none", "Neither"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(text_at(diff_of(cases[i].a, cases[i].b), "failure"), cases[i].failure);
        assert_contains(sh_ok("vramtrace diff a b").out, cases[i].says);
    }
    assert_contains(sh_ok("vramtrace diff a b").out, "Nothing that a trace records was changed");
}

static void each_stage_gains_or_loses(void **state)
{
    (void)state;
    json_t *diff = diff_of(FAILS_IN_KV, "weights=5904 kv=6144");
    assert_int_equal(number_at(diff, "devices.0.stages.weights.change_bytes"), -4 * GIB);
    assert_int_equal(number_at(diff, "devices.0.stages.kv_cache.a_bytes"), 0);
    assert_int_equal(number_at(diff, "devices.0.stages.kv_cache.b_bytes"), 6 * GIB);
    assert_int_equal(number_at(diff, "devices.0.free.change_bytes"), -2 * GIB);
    assert_string_equal(text_at(diff, "a.verdict.failed_stage"), "kv_cache");
    const char *text = sh_ok("vramtrace-sanitized diff a b").out;
    assert_string_equal(text_at(diff, "a.verdict.cause"), "kv_too_large");
    assert_contains(text, "kv_too_large");
    assert_contains(text, "-4.00 GiB");
    assert_contains(text, "+6.00 GiB    <- A failed here");
}

static void settings_flags_variables_and_versions_are_compared(void **state)
{
    (void)state;
    write_config("big", LLAMA_3_8B);
    write_config("small", LLAMA_3_8B ", 'quantization_config':{'quant_method':'fp8'}");
    sh_ok("VRAMTRACE_DIR=a " MODEL_HOST "engine=0.10.2,big,8192 cuda weights=10 "
          "--max-model-len 8192 --max-num-seqs 64 --dtype half --api-key SECRET1");
    sh_ok("VRAMTRACE_DIR=b PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True " MODEL_HOST
          "engine=0.35.0,small,4096 cuda weights=10 --dtype=half --enforce-eager "
          "--max-model-len 4096 --max_num_seqs=8 --api-key SECRET2");
    json_t *diff = sh_json("vramtrace diff a b --format json");
    assert_change(diff, "setting", "model", "big", "small");
    assert_change(diff, "setting", "max_model_len", "8192", "4096");
    assert_change(diff, "flag", "--max-num-seqs", "64", "8");
    assert_change(diff, "flag", "--enforce-eager", "null", "on");
    assert_change(diff, "environment", "PYTORCH_CUDA_ALLOC_CONF", "null",
                  "expandable_segments:True");
    assert_change(diff, "version", "vllm", "0.10.2", "0.35.0");
    assert_change(diff, "setup", "model size", "14.96 GiB", "8.46 GiB");
    assert_int_equal(json_array_size(at(diff, "changes")), 7);
    assert_contains(sh_ok("vramtrace diff a b").out, "8192 -> 4096");

    sh_ok("VRAMTRACE_DIR=c " MODEL_HOST "cuda weights=10");
    assert_true(has_limit(sh_json("vramtrace diff a c --format json"), "Only one of the runs"));
}

static void the_number_of_cards_may_change(void **state)
{
    (void)state;
    sh("VRAMTRACE_DIR=a $TRACE $GPU script13 " FAILS_IN_WEIGHTS "; VRAMTRACE_DIR=b $TRACE simgpu "
       "run --gpus 2 --memory 16384 -- script13 weights=15000 device=1 weights=15000");
    json_t *diff = sh_json("vramtrace-sanitized diff a b --format json");
    assert_change(diff, "setup", "GPUs", "1", "2");
    assert_change(diff, "setup", "card size", "24.00 GiB", "16.00 GiB");
    assert_string_equal(text_at(diff, "devices.1.stages.weights.a_bytes"), "null");
    assert_int_equal(number_at(diff, "devices.1.stages.weights.b_bytes"), 15000 * MIB);
    assert_contains(sh_ok("vramtrace-sanitized diff -v a b").out, "GPU 1");
}

static void without_paths_it_takes_the_two_newest(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 " FAILS_IN_WEIGHTS);
    struct result result = sh("vramtrace diff");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "only one attempt");
    sh("$TRACE $GPU script13 " FAILS_IN_KV "; $TRACE $GPU script13 " FINISHES);
    json_t *diff = sh_json("vramtrace diff --format json");
    assert_string_equal(text_at(diff, "a.verdict.failed_stage"), "kv_cache");
    assert_string_equal(text_at(diff, "failure"), "gone");
    assert_int_equal(sh("vramtrace diff vramtrace-runs nowhere").status, 2);
    assert_int_equal(sh("vramtrace diff . . .").status, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(it_says_what_became_of_the_failure),
        TEST(each_stage_gains_or_loses),
        TEST(settings_flags_variables_and_versions_are_compared),
        TEST(the_number_of_cards_may_change),
        TEST(without_paths_it_takes_the_two_newest),
    };
    return cmocka_run_group_tests_name("diff", tests, NULL, NULL);
}
