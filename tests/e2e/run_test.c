/* vramtrace run */
#include "tests/support/harness.h"

static void a_failure_is_reported_and_its_log_kept(void **state)
{
    (void)state;
    struct result result = sh("vramtrace run --dir here -- $GPU script13 kv=30000 exit=7");
    assert_int_equal(result.status, 7);
    assert_string_equal(result.out, "failed with 2\n");
    assert_contains(result.err, "Out of GPU memory while allocating the KV cache.");
    const char *log = sh_ok("cat here/*/*.log").out;
    assert_contains(log, "failed with 2\n");
    assert_contains(log, "vramtrace: GPU 0 is out of memory");
}

static void a_healthy_run_is_quiet(void **state)
{
    (void)state;
    assert_string_equal(sh_ok("vramtrace run --no-log $GPU script13 kv=30").err, "");
    assert_outcome(report(), "ok");
    assert_int_equal(sh("ls vramtrace-runs/*/*.log").status, 2);
}

static void a_program_without_cuda_leaves_nothing(void **state)
{
    (void)state;
    assert_string_equal(sh_ok("echo through | vramtrace run -- cat; ls").out, "through\n");
    assert_int_equal(sh("vramtrace run -- no-such-program").status, 127);
    assert_string_equal(sh_ok("ls").out, "");
}

static void signals_pass_both_ways(void **state)
{
    (void)state;
    assert_int_equal(sh("vramtrace run -- bash -c 'trap \"exit 42\" TERM; touch up; while :; do "
                        "sleep 0.05; done' & "
                        "await up; kill $!; wait $!")
                         .status,
                     42);
    assert_string_equal(
        sh_ok("python3 -c \"import subprocess; "
              "print(subprocess.call('vramtrace run -- $GPU script13 abort'.split()))\"")
            .out,
        "-6\n");
}

static void a_terminal_stays_a_terminal(void **state)
{
    (void)state;
    const char *probe = "vramtrace run -- bash -c 'test -t 1 && echo tty || echo pipe'";
    assert_string_equal(sh_ok("%s", probe).out, "pipe\n");
    assert_string_equal(
        sh_ok("python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' %s", probe).out, "tty\r\n");
}

static void the_log_is_bounded(void **state)
{
    (void)state;
    assert_string_equal(sh_ok("VRAMTRACE_MAX_MB=1 vramtrace run -- $GPU bash -c 'script13 kv=1; "
                              "head -c 5M /dev/zero' | wc -c; "
                              "find . -type f -size +1024k")
                            .out,
                        "5242880\n");
}

static void an_installed_copy_finds_its_shim(void **state)
{
    (void)state;
    sh_ok("mkdir -p 'my prefix'/{bin,lib}; cp $BUILD/vramtrace my*/bin; cp $BUILD/libvramtrace.so "
          "my*/lib; "
          "my*/bin/vramtrace run -- $GPU script13 kv=30");
    assert_int_equal(number_at(report(), "devices.0.stages.kv_cache"), 30 * MIB);
}

static void the_shim_path_follows_the_program(void **state)
{
    (void)state;
    assert_string_equal(sh_ok("vramtrace --shim-path").out,
                        sh_ok("realpath $BUILD/libvramtrace.so").out);
    sh_ok("mkdir -p first/{bin,lib} links; cp $BUILD/vramtrace first/bin");
    struct result alone = sh("first/bin/vramtrace --shim-path");
    assert_int_equal(alone.status, 2);
    assert_string_equal(alone.out, "");
    assert_contains(alone.err, "cannot find libvramtrace.so");
    sh_ok("cp $BUILD/libvramtrace.so first/lib; mv first moved; ln -sr moved/bin/* links/vt");
    assert_string_equal(sh_ok("PATH=links vt --shim-path").out,
                        sh_ok("realpath moved/lib/libvramtrace.so").out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_failure_is_reported_and_its_log_kept),
        TEST(a_healthy_run_is_quiet),
        TEST(a_program_without_cuda_leaves_nothing),
        TEST(signals_pass_both_ways),
        TEST(a_terminal_stays_a_terminal),
        TEST(the_log_is_bounded),
        TEST(an_installed_copy_finds_its_shim),
        TEST(the_shim_path_follows_the_program),
    };
    return cmocka_run_group_tests_name("run", tests, NULL, NULL);
}
