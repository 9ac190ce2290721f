/* Programs that no engine's rules cover: generic tags, the user's own rules, and which rule tagged
 * what. */
#include <string.h>

#include "tests/support/harness.h"

#define OWN_RULES                                                  \
    "printf '# Mine.\\n\\nnative * load_weights stage=adapters\\n" \
    "native * allocate_kv_cache stage=hybrid_state phase=warmup\\n' >my.rules; "

static json_t *site_of(json_t *json, const char *stage)
{
    json_t *site;
    size_t i;
    json_array_foreach (at(json, "devices.0.sites"), i, site)
        if (strcmp(text_at(site, "stage"), stage) == 0)
            return site;
    fail_msg("no site has the stage %s", stage);
    return NULL;
}

static void common_names_get_a_stage_and_a_phase(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"warm_up_engine forward", "activations", "warmup"},
        {"run_prefill encode_image", "multimodal", "prefill"},
        {"decode_step forward apply_lora", "adapters", "decode"},
        {"load_model autotune_gemm", "compile", "load"},
        {"exploratory straightforward decode", "unknown", "unknown"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        sh("rm -rf vramtrace-runs; $TRACE simgpu run --driver-only -- python3 -B "
           "$ROOT/tests/programs/stand_in.py $(printf 'app.py:1:%%s,' %s)app.py:1:f=30000",
           cases[i][0]);
        assert_verdict(report(), "oom", cases[i][1], cases[i][2]);
    }
}

static void own_rules_retag_an_existing_trace(void **state)
{
    (void)state;
    sh(OWN_RULES "$TRACE $GPU script13 weights=100 kv=30000 exit=1");
    assert_verdict(report(), "oom", "kv_cache", "kv_init");
    static const char *const ways[] = {"vramtrace report --rules my.rules",
                                       "VRAMTRACE_RULES=my.rules vramtrace report"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        json_t *json = sh_json("%s --format json", ways[i]);
        assert_verdict(json, "oom", "hybrid_state", "warmup");
        assert_int_equal(number_at(json, "devices.0.stages.adapters"), 100 * MIB);
        assert_int_equal(number_at(json, "devices.0.stages.weights"), 0);
        assert_string_equal(text_at(site_of(json, "adapters"), "stage_rule.file"), "my.rules");
        assert_int_equal(number_at(site_of(json, "adapters"), "stage_rule.line"), 3);
        assert_int_equal(number_at(json, "verdict.phase_rule.line"), 4);
    }
    const char *text = sh_ok("vramtrace report --rules my.rules --verbose").out;
    assert_contains(text, "<- stage by my.rules:3\n");
    assert_contains(text, "<- stage by my.rules:4  <- phase by my.rules:4\n");
}

static void a_built_in_rule_is_cited_by_its_line(void **state)
{
    (void)state;
    sh_ok("$TRACE $GPU script13 weights=100 alloc=50");
    json_t *json = report(), *rule = at(site_of(json, "weights"), "stage_rule");
    const char *line = sh_ok("sed -n %dp $ROOT/common/rules/%s", (int)number_at(rule, "line"),
                             text_at(rule, "file"))
                           .out;
    assert_contains(line, "native * *load_weight*");
    assert_string_equal(text_at(rule, "frame.function"), "load_weights");
    assert_true(json_is_null(at(site_of(json, "unknown"), "stage_rule")));
    assert_true(json_is_null(at(site_of(json, "context"), "stage_rule")));
}

static void the_shim_follows_own_rules_into_other_directories(void **state)
{
    (void)state;
    struct result result =
        sh(OWN_RULES "echo env MY_BATCH >>my.rules; MY_BATCH=7 vramtrace run --rules "
                     "my.rules -- env -C / $GPU script13 weights=30000 exit=1");
    assert_contains(result.err, "out of memory in adapters");
    assert_contains(json_dumps(at(report(), "processes.0.environment"), 0), "MY_BATCH=7");
}

static void a_bad_file_gets_its_line_and_the_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"printf '# One.\\r\\n\\r\\nnative * f stage=wieghts\\r\\n' >bad", "bad:3: unknown stage"},
        {"printf '\\xef\\xbb\\xbfenv A\\npython f.py' >bad", "bad:2: a pattern is missing"},
        {"echo 'error * \"oops outcome=oom' >bad", "bad:1: a quote is not closed"},
        {"echo env A | iconv -t UTF-16 >bad", "bad: not a text file in UTF-8"},
        {"yes | head -c 2000000 >bad", "bad: larger than 1 MiB"},
        {"mkfifo bad", "bad: not a regular file"},
        {":", "bad: No such file or directory"},
    };
    sh_ok("$TRACE $GPU script13 weights=100");
    for (size_t i = 0; i < COUNT(cases); i++) {
        sh_ok("rm -f bad; %s", cases[i][0]);
        struct result result = sh("vramtrace-sanitized report --rules bad");
        assert_int_equal(result.status, 2);
        assert_string_equal(result.err, format_text("vramtrace: %s\n", cases[i][1]));
        assert_string_equal(sh("vramtrace run --rules bad -- echo ran").out, "");
        /* The shim says so once, and the program runs on. */
        assert_string_equal(sh_ok("VRAMTRACE_RULES=bad $TRACE $GPU script13 weights=100").err,
                            format_text("vramtrace: ignoring %s\n", cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(common_names_get_a_stage_and_a_phase),
        TEST(own_rules_retag_an_existing_trace),
        TEST(a_built_in_rule_is_cited_by_its_line),
        TEST(the_shim_follows_own_rules_into_other_directories),
        TEST(a_bad_file_gets_its_line_and_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
