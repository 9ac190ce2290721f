/* make install and make uninstall */
#include "tests/support/harness.h"

#define MAKE "make -s -C $ROOT -o all BUILD=$BUILD "

/* Runs a script where /usr/local and the loader's files are scratch copies. */
static struct result in_own_system(const char *script)
{
    NEEDS_MOUNTS();
    sh_ok("mkdir -p etc local aux; cp -rP /etc/{ld.so.c*,alternatives} etc\n"
          "cat >script <<'END'\n"
          "set -e; mount --bind etc /etc; mount --bind local /usr/local\n"
          "mount --bind aux /var/cache; PATH=$PATH:/sbin; sudo() { \"$@\"; }\n"
          "%s\nEND",
          script);
    return sh_ok("unshare -r -m bash script");
}

static void destdir_gets_the_files_and_loses_them_again(void **state)
{
    (void)state;
    sh_ok(MAKE "install DESTDIR=\"$PWD/a stage\" PREFIX=/usr");
    assert_string_equal(sh_ok("cd 'a stage'; find . -type f -printf '%%m %%P\\n' | sort").out,
                        "644 usr/include/vramtrace/vramtrace.h\n"
                        "644 usr/share/bash-completion/completions/vramtrace\n"
                        "644 usr/share/man/man1/vramtrace.1\n"
                        "755 usr/bin/vramtrace\n"
                        "755 usr/lib/libvramtrace.so\n");
    sh_ok("touch 'a stage/usr/lib/other.so'; " MAKE
          "uninstall DESTDIR=\"$PWD/a stage\" PREFIX=/usr");
    assert_string_equal(sh_ok("find . -type f -o -name '*vramtrace*'").out,
                        "./a stage/usr/lib/other.so\n");
}

static void the_bare_name_works_until_uninstall(void **state)
{
    (void)state;
    struct result result = in_own_system("echo /usr/local/lib >/etc/ld.so.conf\n" MAKE "install\n"
                                         "LD_PRELOAD=libvramtrace.so $GPU script13 kv=30\n"
                                         "/usr/local/bin/vramtrace --shim-path\n" MAKE "uninstall\n"
                                         "ldconfig -p | grep vramtrace || find /usr/local -type f");
    assert_string_equal(result.out, "/usr/local/lib/libvramtrace.so\n");
    assert_string_equal(result.err, "");
    assert_int_equal(number_at(report(), "devices.0.stages.kv_cache"), 30 * MIB);
}

static void the_advice_for_another_prefix_works(void **state)
{
    (void)state;
    struct result result = in_own_system(
        MAKE "install PREFIX=$PWD/opt | tee advice\n"
             "(eval \"$(grep export advice)\"; LD_PRELOAD=libvramtrace.so $GPU script13 kv=10)\n"
             "eval \"$(grep 'sudo tee' advice)\"\n"
             "LD_PRELOAD=libvramtrace.so $GPU script13 kv=20\n" MAKE "install PREFIX=$PWD/second");
    assert_contains(result.out, "the loader does not search");
    assert_contains(result.out, "loads another copy");
    assert_string_equal(result.err, "");
    assert_int_equal(number_at(report(), "attempts"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(destdir_gets_the_files_and_loses_them_again),
        TEST(the_bare_name_works_until_uninstall),
        TEST(the_advice_for_another_prefix_works),
    };
    return cmocka_run_group_tests_name("make install", tests, NULL, NULL);
}
