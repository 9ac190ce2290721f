/* The checks for a real GPU, with their PyTorch part, pass on the simulator. */
#include "tests/support/engines.h"

static void the_gpu_checks_pass_with_pytorch(void **state)
{
    (void)state;
    if (!is_release("new"))
        skip();
    const char *out = sh_ok("env -u ONLY PYTHON=python CHECK_SECONDS=300 "
                            "$ROOT/tests/engines/engine-run new -- $BUILD/gpu-kit/run")
                          .out;
    assert_int_equal(count_of(out, "SKIPPED"), 0);
    assert_contains(out, "assumption 5: holds. ");
    assert_contains(out, "assumption 6: holds. ");
    assert_contains(out, "assumption 15: holds. ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(the_gpu_checks_pass_with_pytorch)};
    return cmocka_run_group_tests_name("gpu_kit", tests, NULL, NULL);
}
