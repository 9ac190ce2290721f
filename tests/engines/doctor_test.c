/* vramtrace doctor with the real PyTorch; tests/e2e/doctor_test.c has its problems, on a fake. */
#include "tests/support/engines.h"

static void a_real_tensor_is_read_back(void **state)
{
    (void)state;
    const char *out =
        sh_ok("$ROOT/tests/engines/engine-run $RELEASE -- vramtrace doctor --timeout 600").out;
    const char *version =
        sh_ok("grep -oP '^torch==\\K[0-9.]+' $ROOT/tests/engines/requirements/vllm-$RELEASE.txt | "
              "tr -d '\\n' | grep -z .")
            .out;
    assert_contains(out, format_text("ok       PyTorch    %s", version));
    assert_contains(out, "its tensor is in the trace");
    assert_string_equal(sh_ok("ls -A").out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(a_real_tensor_is_read_back)};
    return cmocka_run_group_tests_name("doctor", tests, NULL, NULL);
}
