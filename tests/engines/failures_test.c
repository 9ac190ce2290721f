/* Each row of scenarios.tsv, through `vllm serve` and through LLM(...). */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/engines.h"

#define MAX_CASES 64

static const struct expectation {
    const char *scenario, *outcome, *stage, *phase;
} expectations[] = {
    {"weights", "oom", "weights", "load"},
    {"profile", "oom", "activations", "profile"},
    {"graph_estimate", "oom", "cuda_graph", "capture"},
    {"kv_alloc", "oom", "kv_cache", "kv_init"},
    {"capture", "oom", "cuda_graph", "capture"},
    {"sampler", "oom", "activations", "warmup"},
    {"free_memory", "refused", "context", "startup"},
    {"kv_length", "refused", "kv_cache", "kv_init"},
    {"no_blocks", "refused", "kv_cache", "kv_init"},
};

enum { RELEASE, SCENARIO, OPTIONS, ENVIRONMENT, FLAGS, EVIDENCE, COLUMNS };

struct scenario {
    char *column[COLUMNS];
    bool served;
};

static struct result run(const struct scenario *scenario)
{
    const char *environment = scenario->column[ENVIRONMENT];
    struct result result = run_engine(
        strcmp(environment, "-") ? environment : "", scenario->column[OPTIONS],
        format_text("%s " LLAMA_8B " %s",
                    scenario->served ? WORKLOADS "serve_once" : "python " WORKLOADS "llm_api.py",
                    scenario->column[FLAGS]));
    assert_contains(result.out, scenario->column[EVIDENCE]); /* vLLM's own word on where it ended */
    return result;
}

static void fails_where_vllm_says(void **state)
{
    const struct scenario *scenario = *state;
    const struct expectation *expected = expectations;
    while (strcmp(expected->scenario, scenario->column[SCENARIO]) != 0)
        assert_true(++expected < expectations + COUNT(expectations));

    struct result result = run(scenario);
    json_t *json = report();
    assert_int_not_equal(result.status, 0);
    assert_verdict(json, expected->outcome, expected->stage, expected->phase);
    assert_int_equal(number_at(json, "verdict.device"), 0);
    assert_int_equal(count_of(result.out, "vramtrace: "), 2);
    assert_accounted_for(json);
    assert_contains(json_dumps(at(json, "processes"), 0), "--load-format dummy");
    if (strstr(result.out, "Model loading took "))
        assert_within_percent(number_at(json, "devices.0.stages.weights"),
                              logged_gib(result.out, "Model loading took "), 1);
    if (strstr(scenario->column[OPTIONS], "--neighbour "))
        assert_int_equal(number_at(json, "devices.0.other_processes_bytes"),
                         printed_number(scenario->column[OPTIONS], "--neighbour ") * MIB);
}

static void a_healthy_run_matches_vllms_log(void **state)
{
    const struct scenario *scenario = *state;
    struct result result = run(scenario);
    json_t *json = report(), *stages = at(json, "devices.0.stages");
    assert_contains(result.out,
                    scenario->served ? "\"completion_tokens\":4" : "generated 4 tokens");
    assert_outcome(json, "ok");
    assert_int_equal(count_of(result.out, "vramtrace: "), 0);

    int64_t cache = logged_kv_cache(result.out);
    int64_t weights = logged_gib(result.out, "Model loading took ");
    print_message("vLLM logs weights %.3f, KV cache %.3f GiB; reported: %s\n",
                  (double)weights / GIB, (double)cache / GIB, json_dumps(stages, 0));
    assert_within_percent(number_at(stages, "weights"), weights, 1);
    assert_within_percent(number_at(stages, "kv_cache"), cache, 1);
    assert_true(number_at(stages, "cuda_graph") > 0);
    assert_true(number_at(stages, "workspace") > 0);
    assert_accounted_for(json);
}

int main(void)
{
    static struct scenario scenarios[MAX_CASES];
    static struct CMUnitTest tests[MAX_CASES];
    size_t count = 0, room = 0;
    FILE *table = fopen(format_text("%s/tests/engines/scenarios.tsv", getenv("ROOT")), "r");
    for (char *line = NULL; table && getline(&line, &room, table) > 0; line = NULL) {
        struct scenario row = {0};
        for (int i = 0; i < COLUMNS; i++)
            row.column[i] = strsep(&line, "\t\n");
        for (int served = 0; served < 2 && is_release(row.column[RELEASE]) && count < MAX_CASES;
             served++) {
            row.served = served;
            scenarios[count] = row;
            tests[count] = (struct CMUnitTest){
                format_text("%s_%s_%s", row.column[RELEASE], row.column[SCENARIO],
                            served ? "serve" : "api"),
                strcmp(row.column[SCENARIO], "healthy") ? fails_where_vllm_says
                                                        : a_healthy_run_matches_vllms_log,
                enter_scratch, leave_scratch, &scenarios[count]};
            count++;
        }
    }
    if (getenv("ONLY"))
        cmocka_set_test_filter(getenv("ONLY"));
    return !count || _cmocka_run_group_tests("vllm", tests, count, NULL, NULL);
}
