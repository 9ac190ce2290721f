/* A vLLM run with compilation and graphs that goes well, against the figures in its own log. */
#include <stdlib.h>

#include "tests/support/engines.h"

#define FLAGS    \
    " " LLAMA_8B \
    " --load-format dummy --skip-tokenizer-init --max-num-batched-tokens 2048 --max-num-seqs 256"

static void check(const char *command, const char *answer)
{
    const char *log = run_engine("", "", command).out;
    json_t *json = report(), *stages = at(json, "devices.0.stages");
    assert_contains(log, "Graph capturing finished");
    assert_contains(log, answer);
    assert_outcome(json, "ok");
    assert_int_equal(json_array_size(at(json, "fixes")), 0);
    assert_int_equal(count_of(log, "vramtrace: "), 0);

    int64_t weights = logged_gib(log, "Model loading took "), cache = logged_kv_cache(log);
    print_message("vLLM logs weights %.3f, KV cache %.3f GiB; reported: %s\n",
                  (double)weights / GIB, (double)cache / GIB, json_dumps(stages, 0));
    assert_within_percent(number_at(stages, "weights"), weights, 1);
    assert_within_percent(number_at(stages, "kv_cache"), cache, 1);
    assert_true(number_at(stages, "cuda_graph") > 0);
    assert_true(number_at(stages, "workspace") > 0);
    assert_accounted_for(json);
}

static void the_api_matches_vllms_log(void **state)
{
    (void)state;
    check("python " WORKLOADS "llm_api.py" FLAGS, "generated 4 tokens");
}

static void the_server_matches_vllms_log(void **state)
{
    (void)state;
    check(WORKLOADS "serve_once" FLAGS, "\"completion_tokens\":4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(the_api_matches_vllms_log),
                                       TEST(the_server_matches_vllms_log)};
    if (getenv("SUBSET") && !getenv("ONLY"))
        cmocka_set_test_filter(is_release("new") ? "the_server_*" : "the_api_*");
    return cmocka_run_group_tests_name("healthy", tests, NULL, NULL);
}
