/* transformers' phases, accelerate's offload and peft's adapters. Failures are in the matrix. */
#include <stdlib.h>

#include "tests/support/engines.h"

static const char *generate(const char *settings, const char *card, const char *arguments)
{
    sh_ok("rm -rf vramtrace-runs card");
    return run_engine(format_text("SETTINGS='%s'", settings), card,
                      format_text("python " WORKLOADS "hf_generate.py " MODELS "llama-3.2-1b %s",
                                  arguments))
        .out;
}

/* The prompt is a long step and ends; then each new token adds 8 MiB to the cache. */
static void generation_is_told_from_the_prompt(void **state)
{
    (void)state;
    const char *log =
        generate("{}", "--memory 4096", "device_map=null batch=256 prompt=32 new=400");
    json_t *json = report();
    assert_outcome(json, "oom");
    assert_string_equal(text_at(json, "verdict.phase"), "decode");
    /* In version 4 the hard case is inside the model, whose functions are the prompt's too. */
    assert_contains(log, is_release("old") ? "in forward" : "in _sample");
    int64_t mlp = INT64_C(3) * 256 * 32 * 8192 * 2, weights = printed_number(log, "on_card_bytes");
    assert_in_range(number_at(json, "devices.0.peaks.prefill.tensor_bytes") - weights, mlp,
                    3 * mlp);
    assert_accounted_for(json);
}

static json_t *assert_offloaded(const char *log, const char *kind)
{
    assert_contains(log, "completed");
    json_t *json = report();
    assert_outcome(json, "degraded");
    assert_string_equal(text_at(json, "verdict.cause"), "offload");
    assert_string_equal(text_at(json, "verdict.degraded.kind"), kind);
    assert_within_percent(number_at(json, "verdict.degraded.bytes"),
                          printed_number(log, "off_card_bytes"), 1);
    return json;
}

static void needless_offload_is_undone_by_the_fix(void **state)
{
    (void)state;
    const char *tight = "device_map=\"auto\" max_memory={\"0\":\"1500MiB\",\"cpu\":\"8GiB\"}";
    json_t *json = assert_offloaded(generate("{}", "", tight), "cpu");
    const char *log = generate(json_dumps(at(json, "fixes.0.settings"), 0), "", tight);
    assert_contains(log, "completed");
    assert_int_equal(printed_number(log, "off_card_bytes"), 0);
    assert_outcome(report(), "ok");
}

static void layers_on_disk_are_named_as_such(void **state)
{
    (void)state;
    json_t *json =
        assert_offloaded(generate("{}", "--memory 2816",
                                  "device_map=\"auto\" max_memory={\"0\":\"1500MiB\",\"cpu\":0} "
                                  "offload_folder=\"spare\""),
                         "disk");
    assert_int_equal(json_object_size(at(json, "fixes.0.settings")), 0); /* they cannot fit */
}

static void adapters_have_their_true_size(void **state)
{
    (void)state;
    const char *log = generate("{}", "", "lora_rank=64");
    assert_contains(log, "completed");
    json_t *json = report();
    assert_outcome(json, "ok");
    assert_within_percent(number_at(json, "devices.0.stages.adapters"),
                          printed_number(log, "adapter_bytes"), 1);
    assert_within_percent(number_at(json, "devices.0.stages.weights"),
                          printed_number(log, "on_card_bytes"), 1);
    assert_accounted_for(json);
}

int main(void)
{
    const struct CMUnitTest alone[] = {TEST(generation_is_told_from_the_prompt)};
    const struct CMUnitTest with_accelerate[] = {
        TEST(needless_offload_is_undone_by_the_fix),
        TEST(layers_on_disk_are_named_as_such),
        TEST(adapters_have_their_true_size),
    };
    if (getenv("SUBSET") && !getenv("ONLY"))
        cmocka_set_test_filter(is_release("sglang") ? "layers_on_disk*"
                               : is_release("old")  ? "*"
                                                    : "");
    return is_release("sglang") ? cmocka_run_group_tests(with_accelerate, NULL, NULL)
                                : cmocka_run_group_tests(alone, NULL, NULL);
}
