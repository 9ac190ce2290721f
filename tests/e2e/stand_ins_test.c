/* Rules and advice for engines that are not run here, on a program that only has their names. */
#include "tests/support/harness.h"

#define EXECUTOR "tensorrt_llm/_torch/pyexecutor/"
#define CREATE EXECUTOR "py_executor_creator.py:1:create_py_executor," EXECUTOR
#define LOADED                                                           \
    "tensorrt_llm==1.2.1 " CREATE "model_engine.py:1:__init__," EXECUTOR \
    "model_loader.py:1:load=15000 "
#define CACHE CREATE "_util.py:1:build_managers="
#define GRAPHS \
    CREATE "model_engine.py:1:warmup," EXECUTOR "model_engine.py:2:_run_cuda_graph_warmup=1200"
/* What the 24 GiB card has left after the driver's reserve, the context and those weights. */
#define LEFT_MIB (24576 - 384 - 320 - 15000)

static struct result stand_in(const char *environment, const char *steps)
{
    return sh("rm -rf vramtrace-runs; %s $TRACE simgpu run --driver-only -- python3 -B "
              "$ROOT/tests/programs/stand_in.py %s",
              environment, steps);
}

static void tensorrt_llm_gets_a_share_that_leaves_room(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {LOADED CACHE "8400 " GRAPHS, "cuda_graph", "capture", "no_headroom"},
        {LOADED CACHE "9000", "kv_cache", "kv_init", "kv_too_large"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        stand_in("", cases[i][0]);
        json_t *json = report();
        assert_verdict(json, "oom", cases[i][1], cases[i][2]);
        assert_string_equal(text_at(json, "verdict.cause"), cases[i][3]);
        assert_int_equal(number_at(json, "devices.0.stages.weights"), 15000 * MIB);
        assert_string_equal(text_at(json, "fixes.0.args.0"), "--kv_cache_free_gpu_memory_fraction");
        double share = json_number_value(
            at(json, "fixes.0.settings.kv_cache_config.free_gpu_memory_fraction"));
        assert_true(share > 0.5);
        assert_int_equal(
            stand_in("", format_text(LOADED CACHE "%d " GRAPHS, (int)(share * LEFT_MIB))).status,
            0);
    }
}

static void in_a_nim_flags_become_variables(void **state)
{
    (void)state;
    stand_in("", LOADED CACHE "9000");
    const char *share = text_at(report(), "fixes.0.args.1");
    stand_in("NIM_CACHE_PATH=/opt/nim/.cache NIM_PASSTHROUGH_ARGS='--api-key canary'",
             LOADED CACHE "9000");
    json_t *json = report();
    assert_string_equal(text_at(json, "fixes.0.env.NIM_KVCACHE_PERCENT"), share);
    assert_int_equal(json_array_size(at(json, "fixes.0.args")), 0);
    assert_true(has_limit(json, "NVIDIA NIM"));
    assert_int_equal(count_of(json_dumps(json, 0), "canary"), 0);
}

static void what_sglangs_scheduler_logs_is_fatal(void **state)
{
    (void)state;
    stand_in("", "f.py:1:f=10 sglang/srt/managers/scheduler.py:1:run_scheduler_process=raise");
    assert_outcome(report(), "other_error");
    stand_in("", "f.py:1:f=10 sglang/srt/managers/scheduler.py:1:handle_request=raise");
    assert_outcome(report(), "killed");
}

#define SAMPLE(line) "transformers/generation/utils.py:" #line ":_sample"
#define MODEL ",torch/nn/modules/module.py:1:_call_impl="

static void the_first_line_to_run_the_model_is_the_prompts(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {SAMPLE(10) "=2 " SAMPLE(20) MODEL "30000", "prefill"},
        {SAMPLE(20) MODEL "2 " SAMPLE(22) MODEL "30000", "decode"},
        {SAMPLE(20) MODEL "2 " SAMPLE(22) MODEL "2 " SAMPLE(20) MODEL "30000", "prefill"},
        {SAMPLE(15) ",transformers/generation/utils.py:90:_prefill_chunking" MODEL "2 " SAMPLE(22)
             MODEL "30000",
         "decode"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        stand_in("", cases[i][0]);
        assert_verdict(report(), "oom", "activations", cases[i][1]);
    }
    /* A log has only the line that failed. */
    stand_in("", format_text("%s 2>log", cases[1][0]));
    assert_verdict(sh_json("vramtrace report --format json log"), "oom", "activations", "serve");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tensorrt_llm_gets_a_share_that_leaves_room),
        TEST(in_a_nim_flags_become_variables),
        TEST(what_sglangs_scheduler_logs_is_fatal),
        TEST(the_first_line_to_run_the_model_is_the_prompts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
