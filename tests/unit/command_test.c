/* What a trace keeps of a command line, under the built-in rules. */
#include "shim/command.h"

#include <string.h>

#include "tests/unit/unit.h"

static struct vt_rules rules;

static int parse_rules(void **state)
{
    (void)state;
    return !vt_rules_parse(&rules, vt_builtin_rules, &(struct vt_rules_error){0});
}

/* Commas separate the words. */
static const char *redacted(const char *command)
{
    static char out[256];
    char *words = strdupa(command);
    for (char *comma = words; (comma = strchr(comma, ',')); comma++)
        *comma = '\0';
    vt_command_redact(&rules, words, strlen(command) + 1, out, sizeof out);
    return out;
}

static void allowed_values_are_kept(void **state)
{
    (void)state;
    assert_string_equal(
        redacted("/bin/vllm,serve,org/model,--max_model_len,4096,-tp=2,--enforce-eager"),
        "/bin/vllm serve org/model --max_model_len 4096 -tp=2 --enforce-eager");
    assert_string_equal(redacted("python,-u,run.py"), "python -u run.py");
}

static void other_values_are_withheld(void **state)
{
    (void)state;
    assert_string_equal(redacted("vllm,--api-key,one,two,--hf-token=three,-p,four"),
                        "vllm --api-key ... ... --hf-token=... -p ...");
    assert_string_equal(redacted("env,TOKEN=secret"), "env ...");
}

static void a_secret_that_looks_like_something_else_is_withheld(void **state)
{
    (void)state;
    assert_string_equal(redacted("vllm,--api-key,-Xy9secret"), "vllm --api-key ...");
    assert_string_equal(redacted("vllm,--api-key,--Xy9secret"), "vllm --api-key ...");
    assert_string_equal(redacted("vllm,-psecret"), "vllm ...");
    assert_string_equal(redacted("vllm,--api-key,secret.py"), "vllm --api-key ...");
    assert_string_equal(redacted("vllm,--api-key,serve,secret"), "vllm --api-key ... ...");
}

static void urls_and_scripts_are_withheld_even_after_an_allowed_flag(void **state)
{
    (void)state;
    assert_string_equal(
        redacted("vllm,--model,s3://user:secret@bucket,--model=s3://user:secret@bucket"),
        "vllm --model ... --model=...");
    assert_string_equal(redacted("sh,-c,KEY=secret python run.py"), "sh -c ...");
    assert_string_equal(redacted("run,-c,secret,-c,4096,-p,1234"), "run -c ... -c 4096 -p ...");
}

static void a_long_command_is_cut(void **state)
{
    (void)state;
    static const char words[] = "vllm\0--max-model-len\0"
                                "4096";
    char out[12];
    vt_command_redact(&rules, words, sizeof words, out, sizeof out);
    assert_string_equal(out, "vllm --max-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allowed_values_are_kept),
        cmocka_unit_test(other_values_are_withheld),
        cmocka_unit_test(a_secret_that_looks_like_something_else_is_withheld),
        cmocka_unit_test(urls_and_scripts_are_withheld_even_after_an_allowed_flag),
        cmocka_unit_test(a_long_command_is_cut),
    };
    return cmocka_run_group_tests_name("command", tests, parse_rules, NULL);
}
