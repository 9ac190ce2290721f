/* The shim exported for a whole shell, and so loaded into every program that it starts. */
#include "tests/support/unharmed.h"

#define GO_PROGRAMS "$ROOT/tests/programs/hosts/go/"

/* Both runs are in the same, empty folder. */
static struct result run_exported(int status, const char *script)
{
    return run_both_ways(status, format_text("rm -rf work; mkdir work; export LD_PRELOAD=$SHIM "
                                             "VRAMTRACE_DIR=$PWD/vramtrace-runs; cd work; "
                                             "bash -e <<'END'\n%s\nEND",
                                             script));
}

static void assert_unnoticed(int status, const char *script)
{
    assert_int_equal(count_of(run_exported(status, script).err, "vramtrace: "), 0);
    assert_string_equal(sh_ok("find . -name 'vramtrace-runs*'").out, "");
}

static void bash(void **state)
{
    (void)state;
    assert_unnoticed(5,
                     "seq 1000 | sort -r | head -3; echo $(echo nested $(pwd)); cat <(echo sub)\n"
                     "sleep 60 & kill -9 $!; wait $! 2>/dev/null || echo $?\n"
                     "trap 'echo trapped' USR1; kill -USR1 $$; ls missing || ls /proc/self/fd\n"
                     "env -i /bin/true; env -i LD_PRELOAD=$LD_PRELOAD /bin/echo bare\n"
                     "(ulimit -n 8; ulimit -s 128; /bin/echo limited); /bin/true <&- >&- 2>&-\n"
                     "grep -E '^(Threads|SigBlk|SigIgn|SigCgt|Umask)' /proc/self/status; exit 5");
}

/* The linker loads and unloads a plugin for -flto. */
static void gcc_and_make(void **state)
{
    (void)state;
    assert_unnoticed(1, "echo 'int main(void) { return 4; }' >one.c; make CFLAGS='-O2 -flto' one\n"
                        "./one || echo $?; md5sum one; echo 'int x = ;' >bad.c; gcc -c bad.c");
}

static void git(void **state)
{
    (void)state;
    NEEDS_PROGRAM("git");
    assert_unnoticed(
        128,
        "export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com,DATE='1000000000 +0000'}\n"
        "export GIT_CONFIG_GLOBAL=/dev/null; git init -q -b main one; cd one\n"
        "seq 10000 >file; git add .; git commit -m First; git gc -q\n"
        "git clone -q file://$PWD ../two; git -C ../two log --stat\n"
        "git status --short --ignored; git show missing");
}

static void pip(void **state)
{
    (void)state;
    assert_unnoticed(
        1,
        "/usr/bin/python3 -m venv --without-pip env; mkdir -p w/tiny-1.dist-info; cd w\n"
        "echo 'print(42)' >tiny.py; touch tiny-1.dist-info/RECORD\n"
        "printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n' >tiny-1.dist-info/METADATA\n"
        "printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' >tiny-1.dist-info/WHEEL\n"
        "zip -qr ../tiny-1-py3-none-any.whl .; cd ..; env/bin/python -m ensurepip >/dev/null\n"
        "env/bin/pip3 --isolated install --no-index tiny*.whl; env/bin/python -m tiny\n"
        "env/bin/pip3 --isolated install --no-index missing");
}

#define GO                                                                 \
    "export GOCACHE=$VRAMTRACE_CACHE/go-build GOPATH=$PWD/go GOPROXY=off " \
    "GOFLAGS=-buildvcs=false\n"

static void a_static_go_program(void **state)
{
    (void)state;
    NEEDS_PROGRAM("go");
    assert_unnoticed(3,
                     GO "CGO_ENABLED=0 go build -o static " GO_PROGRAMS "static/main.go; ./static");
}

static void a_go_program_that_calls_cuda(void **state)
{
    (void)state;
    NEEDS_PROGRAM("go");
    struct result result = run_exported(
        0, GO "CGO_LDFLAGS=\"-L$BUILD/sim/cuda13 -l:libcudart.so.13\" go build -o cgo " GO_PROGRAMS
              "cgo/main.go; $GPU ./cgo");
    assert_contains(result.err, "out of memory in kv_cache");
    assert_usual_stages();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bash), TEST(gcc_and_make),        TEST(git),
        TEST(pip),  TEST(a_static_go_program), TEST(a_go_program_that_calls_cuda),
    };
    return cmocka_run_group_tests_name("shell", tests, NULL, NULL);
}
