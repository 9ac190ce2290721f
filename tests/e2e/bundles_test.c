/* The bundles in examples/, which are a newcomer's first report. */
#include "tests/support/harness.h"

#define EACH_BUNDLE "set -e; cd $ROOT; for bundle in examples/bundles/*.zip; do "

static void each_report_is_current(void **state)
{
    (void)state;
    struct result result = sh(EACH_BUNDLE "env -i LC_ALL=C.UTF-8 $BUILD/vramtrace report $bundle | "
                                          "diff ${bundle%%.zip}.txt -; done");
    show_end(result.out);
    if (result.status || *result.err)
        fail_msg("if the change is meant, run `make example-reports`. %s", result.err);
}

static void each_is_small_and_in_the_index(void **state)
{
    (void)state;
    sh_ok(EACH_BUNDLE "[ $(stat -c %%s $bundle) -lt 200000 ]; "
                      "grep -qF \"(bundles/${bundle##*/})\" $ROOT/examples/README.md; done");
}

static void none_has_a_private_path(void **state)
{
    (void)state;
    const char *contents =
        sh_ok(EACH_BUNDLE "unzip -p $bundle '*.md' '*.html' log.txt; vramtrace report "
                          "--format json $bundle | grep -v '\"\\(run\\|trace\\)\"'; "
                          "done | tee $TMPDIR/contents | wc -c")
            .out;
    assert_string_not_equal(contents, "0\n");
    assert_string_equal(sh("grep -oE '.{0,40}/(root|home|tmp|work)/.{0,40}' contents").out, "");
}

static void the_commands_in_the_index_run(void **state)
{
    (void)state;
    const char *out = sh_ok("cp -r $ROOT/examples .; sed -n '/^```sh/,/^```$/{/^```/!p}' "
                            "examples/README.md >commands; bash -e commands")
                          .out;
    assert_contains(out, "Out of GPU memory");
    assert_contains(out, "gpu_memory_utilization");
    assert_contains(sh_ok("cat report.html").out, "<html");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_report_is_current),
        TEST(each_is_small_and_in_the_index),
        TEST(none_has_a_private_path),
        TEST(the_commands_in_the_index_run),
    };
    return cmocka_run_group_tests_name("bundles", tests, NULL, NULL);
}
