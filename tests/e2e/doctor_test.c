/* vramtrace doctor: each problem, on the simulator or on a library that is broken on purpose. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

/* Most tests have no use for Python, which is slow to start. */
#define DOCTOR "env PATH=/nowhere COLUMNS=100 $BUILD/vramtrace doctor"
#define WITH_PYTHON "vramtrace doctor --python /usr/bin/python3"
#define BROKEN(library) "mkdir -p lib; ln -sf $BUILD/programs/broken_driver.so lib/" library "; "
#define BROKEN_DRIVER BROKEN("libcuda.so.1") "LD_LIBRARY_PATH=lib "
#define FAKE_TORCH(version)                                                                \
    "rm -rf site; mkdir -p site/torch-0.dist-info; cp $ROOT/tests/programs/fake_torch.py " \
    "site/torch.py; echo 'Version: " version "' >site/torch-0.dist-info/METADATA; export " \
    "PYTHONPATH=site; "

/* Its output, with each run of blanks and line ends as one blank. */
static const char *doctor(int status, const char *command)
{
    struct result result = sh("%s", command);
    if (result.status != status) {
        show_end(result.out);
        show_end(result.err);
        fail_msg("status %d from: %s", result.status, command);
    }
    char *flat = (char *)result.out, *end = flat;
    for (const char *c = result.out; *c; c++)
        if (!strchr(" \n", *c) || (end > flat && end[-1] != ' '))
            *end++ = *c == '\n' ? ' ' : *c;
    *end = '\0';
    return flat;
}

static void a_healthy_machine_passes_and_keeps_no_mark(void **state)
{
    (void)state;
    const char *before =
        sh_ok(FAKE_TORCH("2.8.0") "echo 'open(\"ran\", \"w\")' >platform.py; find .").out;
    const char *out = doctor(
        0, "PYTHONPATH=site VRAMTRACE_DIR=a/b/c HOME=$PWD simgpu run --gpus 2 -- " WITH_PYTHON);
    assert_string_equal(sh_ok("find .").out, before);
    assert_contains(out, "ok driver CUDA 13.0, with 2 GPUs; the first is Simulated GPU 24GB");
    assert_contains(out, "ok NVML Driver 580");
    assert_contains(out, "ok tracing 1,234,432 bytes");
    assert_contains(out, "ok unwinder");
    assert_contains(out, "(/usr/bin/python3): its stack is in the trace");
    assert_contains(out, "ok PyTorch 2.8.0: its tensor is in the trace");
    assert_contains(out, "Tracing works");
}

static void it_may_itself_be_preloaded(void **state)
{
    (void)state;
    assert_contains(doctor(0, "LD_LIBRARY_PATH=$BUILD LD_PRELOAD=libvramtrace.so $GPU " DOCTOR),
                    "LD_PRELOAD=libvramtrace.so works as written");
    assert_string_equal(sh_ok("ls -A").out, "");
}

static void a_missing_or_unloadable_shim_is_a_problem(void **state)
{
    (void)state;
    const char *out = doctor(1, "cp $BUILD/vramtrace .; PATH=$BUILD/sim $GPU ./vramtrace doctor");
    assert_contains(out, "PROBLEM shim libvramtrace.so is not installed");
    assert_contains(out, "skipped tracing");
    out = doctor(1, "echo junk >libvramtrace.so; PATH=$BUILD/sim $GPU ./vramtrace doctor");
    assert_contains(out, "libvramtrace.so does not load");
    assert_contains(out, "file too short");
}

static void a_shim_that_records_nothing_is_caught(void **state)
{
    (void)state;
    const char *out =
        doctor(1, "cp $BUILD/vramtrace .; cc -shared -xc /dev/null -o libvramtrace.so "
                  "-Wl,-soname,libvramtrace.so; LD_LIBRARY_PATH=$BUILD "
                  "PATH=$BUILD/sim $GPU ./vramtrace doctor");
    assert_contains(out, "PROBLEM tracing The test made its allocation, but no trace was written");
    assert_contains(out, "WARNING preload LD_PRELOAD=libvramtrace.so loads another copy");
}

static void a_prefix_may_have_a_blank(void **state)
{
    (void)state;
    doctor(0, "mkdir 'a b'; cp $BUILD/{vramtrace,libvramtrace.so} 'a b'; "
              "PATH=$BUILD/sim $GPU 'a b/vramtrace' doctor");
}

static void each_driver_error_has_its_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"34", "stubs folder"},   {"100", "--gpus all"},
        {"802", "fabricmanager"}, {"803", "Reboot"},
        {"999", "nvidia_uvm"},    {"12345", "cuInit failed with error 12345, in lib/libcuda.so.1"},
        {"crash", "signal 11"},   {"crash", "Its last call was cuInit"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *out = doctor(1, format_text(BROKEN_DRIVER "BROKEN=%s " DOCTOR, cases[i][0]));
        assert_contains(out, "PROBLEM driver");
        assert_contains(out, cases[i][1]);
    }
    assert_contains(doctor(1, "rm lib/*; touch lib/libcuda.so.1; LD_LIBRARY_PATH=lib " DOCTOR),
                    "Install NVIDIA's driver");
    assert_contains(doctor(1, "CUDA_VISIBLE_DEVICES=7 $GPU " DOCTOR),
                    "CUDA_VISIBLE_DEVICES is \"7\"");
}

static void a_hung_driver_is_given_up_and_killed(void **state)
{
    (void)state;
    assert_contains(doctor(1, BROKEN_DRIVER "BROKEN=hang " DOCTOR " --timeout 3"),
                    "did not finish in 3 s");
    sh_ok("test -s hung");
    assert_int_equal(sh("kill -0 $(cat hung)").status, 1);
}

static void an_interruption_leaves_nothing(void **state)
{
    (void)state;
    const char *out =
        doctor(143, BROKEN_DRIVER "BROKEN=hang " DOCTOR " & await hung; kill $!; wait $!");
    assert_null(strstr(out, "PROBLEM"));
    assert_int_equal(sh("kill -0 $(cat hung)").status, 1);
    assert_string_equal(sh_ok("ls -A").out, "hung\nlib\n");
}

static void trouble_with_nvml_is_a_warning(void **state)
{
    (void)state;
    const char *start = "LD_LIBRARY_PATH=lib simgpu run --no-nvml -- " DOCTOR;
    assert_contains(doctor(0, format_text("mkdir lib; touch lib/libnvidia-ml.so.1; %s", start)),
                    "WARNING NVML Cannot load");
    const char *out = doctor(0, format_text(BROKEN("libnvidia-ml.so.1") "BROKEN=18 %s", start));
    assert_contains(out, "nvmlInit_v2 failed with error 18: the library does not match");
    assert_contains(out, "ok tracing");
}

static void a_full_card_is_passed_over(void **state)
{
    (void)state;
    assert_contains(doctor(0, "simgpu run --gpus 2 --neighbour 0:24100 -- " DOCTOR),
                    "allocated on CUDA device 1");
    const char *out = doctor(1, "simgpu run --neighbour 24100 -- " DOCTOR);
    assert_contains(out, "It fails without the shim too");
    assert_contains(out, "too full for the test");
}

static void a_platforms_blind_spot_is_passed_on(void **state)
{
    (void)state;
    assert_contains(doctor(0, "simgpu run --platform mig -- " DOCTOR),
                    "WARNING platform The device is a MIG instance");
}

static void a_missing_unwinder_is_a_warning(void **state)
{
    (void)state;
    const char *out = doctor(0, "touch libunwind.so.8; LD_LIBRARY_PATH=$PWD $GPU " DOCTOR);
    assert_contains(out, "WARNING unwinder libunwind.so.8 was not found");
    assert_contains(out, "Install libunwind8");
    /* The same without a GPU, and then with the copy that a wheel brings. */
    assert_contains(doctor(1, "ln -s $BUILD/programs/broken_driver.so libcuda.so.1; BROKEN=100 "
                              "LD_LIBRARY_PATH=$PWD " DOCTOR),
                    "WARNING unwinder");
    assert_contains(doctor(1, "cp $BUILD/{vramtrace,libvramtrace.so} .; cp $(cc "
                              "-print-file-name=libunwind.so.8) libvramtrace-unwind.so; "
                              "BROKEN=100 LD_LIBRARY_PATH=$PWD PATH=/nowhere ./vramtrace doctor"),
                    format_text("ok unwinder %s/libvramtrace-unwind.so", getenv("TMPDIR")));
}

static void bad_variables_are_named(void **state)
{
    (void)state;
    const char *out =
        doctor(0, "VRAMTRACE_MAX_MB=lots VRAMTRACE_MODE=777 VRAMTRACE_RULES=absent $GPU " DOCTOR);
    assert_contains(out, "unset VRAMTRACE_MAX_MB");
    assert_contains(out, "unset VRAMTRACE_MODE");
    assert_contains(out, "unset VRAMTRACE_RULES");
}

static void an_unwritable_directory_names_the_fallback(void **state)
{
    (void)state;
    const char *out = doctor(0, "touch file; VRAMTRACE_DIR=file/runs $GPU " DOCTOR);
    assert_contains(out,
                    format_text("file/runs (Not a directory), so traces go to %s/vramtrace-runs-",
                                getenv("TMPDIR")));
    assert_string_equal(sh_ok("ls -A").out, "file\n");
}

static void another_users_link_is_not_followed(void **state)
{
    (void)state;
    need("mkdir real; ln -s real link; chown -h 60001 link");
    assert_contains(doctor(0, "VRAMTRACE_DIR=link/runs $GPU " DOCTOR), "so traces go to");
    sh_ok("VRAMTRACE_DIR=link/runs $TRACE $GPU script13 kv=1; ls vramtrace-runs-*/*/*.vrt");
}

static void small_and_read_only_disks_are_noticed(void **state)
{
    (void)state;
    NEEDS_MOUNTS();
    sh_ok("mkdir disk");
    const char *start =
        "unshare -r -m sh -c 'mount -t tmpfs -o %s none disk && mount --bind disk /dev/shm && "
        "simgpu run --state card -- env VRAMTRACE_DIR=disk TMPDIR=$PWD/disk " DOCTOR "'";
    assert_contains(doctor(0, format_text(start, "size=16m")), "with 16 MiB free; each process's");
    assert_contains(doctor(1, format_text(start, "size=64k")), "(No space left on device), nor to");
    assert_contains(doctor(1, format_text(start, "ro")), "(Read-only file system), nor to");
}

static void each_trouble_with_pytorch_is_told_apart(void **state)
{
    (void)state;
    static const struct {
        const char *how, *expected;
        int status;
    } cases[] = {
        {"cpu", "WARNING PyTorch 2.8.0 is built without CUDA", 0},
        {"silent", "WARNING PyTorch 2.8.0: its tensors are not seen", 0},
        {"unimportable",
         "even without the shim: the test exited with status 1, after printing "
         "\"ImportError: libcudnn",
         0},
        {"allergic", "PROBLEM PyTorch 2.8.0 works without the shim", 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(
            doctor(cases[i].status,
                   format_text(FAKE_TORCH("2.8.0") "TORCH=%s $GPU " WITH_PYTHON, cases[i].how)),
            cases[i].expected);
}

static void without_a_gpu_the_versions_are_still_judged(void **state)
{
    (void)state;
    const char *out = doctor(1, FAKE_TORCH("2.0.1") BROKEN_DRIVER "BROKEN=100 " WITH_PYTHON);
    assert_contains(out, "(/usr/bin/python3): a supported version");
    assert_contains(out, "WARNING PyTorch 2.0.1: its tensors are not seen");
    out = doctor(
        1, FAKE_TORCH("2.10.0+cu128") "echo 'import platform; platform.python_version = lambda: "
                                      "\"3.8.10\"' >site/sitecustomize.py; " BROKEN_DRIVER
                                      "BROKEN=100 " WITH_PYTHON);
    assert_contains(out, "WARNING Python CPython 3.8.10");
    assert_contains(out, "ok PyTorch 2.10.0+cu128: a supported version");
}

static void a_python_that_was_asked_for_has_to_run(void **state)
{
    (void)state;
    assert_contains(doctor(0, "$GPU " DOCTOR), "skipped Python There is no python3");
    assert_contains(doctor(1, "$GPU " DOCTOR " --python ./absent"),
                    "PROBLEM Python ./absent could not be run (No such file");
    assert_contains(doctor(1, "$GPU " DOCTOR " --python /bin/true"), "/bin/true gave no answer");
    doctor(2, DOCTOR " --timeout 0");
    doctor(2, DOCTOR " extra");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_healthy_machine_passes_and_keeps_no_mark),
        TEST(it_may_itself_be_preloaded),
        TEST(a_missing_or_unloadable_shim_is_a_problem),
        TEST(a_shim_that_records_nothing_is_caught),
        TEST(a_prefix_may_have_a_blank),
        TEST(each_driver_error_has_its_remedy),
        TEST(a_hung_driver_is_given_up_and_killed),
        TEST(an_interruption_leaves_nothing),
        TEST(trouble_with_nvml_is_a_warning),
        TEST(a_full_card_is_passed_over),
        TEST(a_platforms_blind_spot_is_passed_on),
        TEST(a_missing_unwinder_is_a_warning),
        TEST(bad_variables_are_named),
        TEST(an_unwritable_directory_names_the_fallback),
        TEST(another_users_link_is_not_followed),
        TEST(small_and_read_only_disks_are_noticed),
        TEST(each_trouble_with_pytorch_is_told_apart),
        TEST(without_a_gpu_the_versions_are_still_judged),
        TEST(a_python_that_was_asked_for_has_to_run),
    };
    return cmocka_run_group_tests_name("doctor", tests, NULL, NULL);
}
