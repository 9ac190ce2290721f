/* The shim does not harm its host, or give away its secrets. */
#include <stdlib.h>

#include "tests/support/harness.h"

static void programs_without_cuda_do_not_notice(void **state)
{
    (void)state;
    const char *work =
        "bash -c 'ls / | sort | md5sum; (exit 3); echo $?; python3 -c \"import ssl\"'";
    struct result plain = sh_ok("%s", work), traced = sh_ok("$TRACE %s", work);
    assert_string_equal(traced.out, plain.out);
    assert_string_equal(traced.err, "");
    assert_string_equal(sh_ok("ls").out, "");
}

static void the_exports_are_those_listed(void **state)
{
    (void)state;
    sh_ok("nm -D --defined-only $BUILD/libvramtrace.so | cut -d' ' -f3 | LC_ALL=C sort | "
          "diff $ROOT/shim/exports.txt -");
    assert_int_equal(
        sh("readelf -d $BUILD/libvramtrace.so | grep -E 'NEEDED.*(cuda|nvidia|unwind|zstd)'")
            .status,
        1);
    assert_int_equal(sh("readelf -d $BUILD/vramtrace | grep -E 'NEEDED.*(cuda|nvidia)'").status, 1);
}

static void a_probe_for_cuda_finds_none(void **state)
{
    (void)state;
    assert_string_equal(
        sh_ok("$TRACE python3 -c 'import ctypes; "
              "print([hasattr(ctypes.CDLL(None), n) for n in (\"cudaMalloc\", \"cuMemCreate\")])'")
            .out,
        "[False, False]\n");
}

static void dlsym_keeps_its_callers_scope(void **state)
{
    (void)state;
    assert_string_equal(
        sh_ok("$TRACE python3 -c \"import ctypes; "
              "print(ctypes.CDLL('$BUILD/programs/plugin13.so').plugin_finds_its_runtime())\"")
            .out,
        "1\n");
}

static void unwinding_and_error_state_are_untouched(void **state)
{
    (void)state;
    const char *plain = sh_ok("$GPU unwinding_host").out;
    assert_contains(plain, "cleaned up\nlibunwind private, zstd private\n");
    assert_string_equal(sh_ok("$TRACE $GPU unwinding_host").out, plain);
}

static void closed_descriptors_lose_nothing(void **state)
{
    (void)state;
    sh("$TRACE $GPU script13 weights=100 alloc=2 close churn=100000 oom=30000 exit=1");
    assert_outcome(report(), "oom");
    assert_true(number_at(report(), "events") > 200000);
}

static void reused_descriptors_are_left_alone(void **state)
{
    (void)state;
    sh_ok("echo 0123456789 >data; $TRACE $GPU script13 weights=100 reuse=data thread kv=50");
    assert_string_equal(sh_ok("cat data").out, "0123456789\n");
    assert_int_equal(number_at(report(), "devices.0.stages.kv_cache"), 50 * MIB);
}

static void a_kill_fits_on_a_signal_handlers_stack(void **state)
{
    (void)state;
    int plain = atoi(sh_ok("signal_host").out);
    assert_in_range(atoi(sh_ok("$TRACE signal_host").out), plain, plain + 1024);
}

static void an_unwritable_directory_falls_back(void **state)
{
    (void)state;
    struct result result = sh("touch vramtrace-runs; $TRACE $GPU script13 kv=30000 exit=1");
    assert_contains(result.err, "(Not a directory); tracing to /tmp/");
    assert_verdict(report(), "oom", "kv_cache", "kv_init");
}

static void with_nowhere_to_write_it_still_prints_totals(void **state)
{
    (void)state;
    struct result result =
        sh_ok("$TRACE $GPU bash -c 'ulimit -f 16; script13 weights=2048 weights=30000'; "
              "rmdir /dev/shm/vramtrace-runs-$UID; find . -name '*.vrt'");
    assert_string_equal(result.out, "failed with 2\n");
    assert_contains(result.err, "recording no trace");
    assert_contains(result.err, "out of memory in weights: weights 2.00, ");
}

static void a_size_limit_stops_the_trace_but_not_the_program(void **state)
{
    (void)state;
    struct result result =
        sh_ok("$TRACE $GPU bash -c 'ulimit -f 400; script13 weights=100 alloc=2 churn=300000'");
    assert_int_equal(count_of(result.err, "\n"), 1);
    assert_contains(result.err, "stopped writing");
    assert_true(has_limit(report(), "recording stopped"));
    assert_int_equal(number_at(report(), "devices.0.stages.weights"), 100 * MIB);
}

static void a_closed_error_stream_is_harmless(void **state)
{
    (void)state;
    assert_string_equal(
        sh_ok("{ $TRACE $GPU script13 await=gone kv=30000 2>&1 >/dev/null; echo $? >code; } | "
              "{ exec <&-; touch gone; }; cat code")
            .out,
        "0\n");
}

static void a_trace_holds_no_secrets(void **state)
{
    (void)state;
    sh("HF_TOKEN=canary1 PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:64 $TRACE $GPU script13 "
       "weights=1 exit=0 "
       "--api-key canary2 canary3 --hf-token=canary4 -p canary5 -pcanary6 --model "
       "s3://canary7@host/m "
       "--max-model-len 4096 --max_num_seqs=8");
    assert_int_equal(sh("grep -r canary vramtrace-runs").status, 1);
    json_t *json = report();
    assert_contains(text_at(json, "processes.0.command"),
                    "--api-key ... ... --hf-token=... -p ... ... --model ... --max-model-len 4096 "
                    "--max_num_seqs=8");
    assert_contains(json_dumps(at(json, "processes.0.environment"), 0), "max_split_size_mb:64");
    assert_string_equal(sh_ok("stat -c %%a vramtrace-runs/* vramtrace-runs/*/*").out, "700\n600\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(programs_without_cuda_do_not_notice),
        TEST(the_exports_are_those_listed),
        TEST(a_probe_for_cuda_finds_none),
        TEST(dlsym_keeps_its_callers_scope),
        TEST(unwinding_and_error_state_are_untouched),
        TEST(closed_descriptors_lose_nothing),
        TEST(reused_descriptors_are_left_alone),
        TEST(a_kill_fits_on_a_signal_handlers_stack),
        TEST(an_unwritable_directory_falls_back),
        TEST(with_nowhere_to_write_it_still_prints_totals),
        TEST(a_size_limit_stops_the_trace_but_not_the_program),
        TEST(a_closed_error_stream_is_harmless),
        TEST(a_trace_holds_no_secrets),
    };
    return cmocka_run_group_tests_name("host", tests, NULL, NULL);
}
