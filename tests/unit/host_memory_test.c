/* Host RAM and the cgroup's limit, from imitations of /proc and /sys. */
#include "shim/device/host.h"
#include "tests/unit/scratch.h"

#define V1 "sys/fs/cgroup/memory/"
#define V2 "sys/fs/cgroup/"

static struct vt_host read_host(const char *cgroups)
{
    write_file("proc/meminfo", "MemTotal:  16384 kB\nMemFree:  1 kB\nMemAvailable:  4096 kB\n");
    write_file("proc/self/status", "Name:\tpython\nVmHWM:\t 900 kB\nVmRSS:\t 512 kB\n");
    write_file("proc/self/cgroup", cgroups);
    return vt_host_read(scratch);
}

static void assert_cgroup(struct vt_host host, uint64_t limit, uint64_t used, uint64_t oom_kills)
{
    assert_int_equal(host.limit, limit);
    assert_int_equal(host.used, used);
    assert_int_equal(host.oom_kills, oom_kills);
}

static void the_machines_figures_are_in_bytes(void **state)
{
    (void)state;
    struct vt_host host = read_host("");
    assert_int_equal(host.total, 16 * VT_MIB);
    assert_int_equal(host.available, 4 * VT_MIB);
    assert_int_equal(host.resident, VT_MIB / 2);
    assert_cgroup(host, 0, 0, 0);
}

static void nothing_is_known_without_proc(void **state)
{
    (void)state;
    struct vt_host host = vt_host_read(scratch);
    assert_memory_equal(&host, &(struct vt_host){0}, sizeof host);
}

static void version_2_takes_the_tightest_ancestor(void **state)
{
    (void)state;
    write_file(V2 "pods/pod/box/memory.max", "max\n");
    write_file(V2 "pods/pod/box/memory.current", "100\n");
    write_file(V2 "pods/pod/memory.max", "5000\n");
    write_file(V2 "pods/pod/memory.current", "300\n");
    write_file(V2 "pods/pod/memory.events", "low 0\nmax 9\noom 4\noom_kill 2\noom_group_kill 7\n");
    write_file(V2 "pods/memory.max", "9000\n");
    write_file(V2 "pods/memory.current", "800\n");
    assert_cgroup(read_host("0::/pods/pod/box\n"), 5000, 300, 2);
}

static void version_2_without_a_limit_still_has_its_usage(void **state)
{
    (void)state;
    write_file(V2 "memory.max", "max\n");
    write_file(V2 "memory.current", "100\n");
    write_file(V2 "memory.events", "oom 0\noom_kill 1\n");
    assert_cgroup(read_host("0::/\n"), 0, 100, 1);
}

static void version_1_wins_where_both_are_mounted(void **state)
{
    (void)state;
    write_file(V1 "job/memory.limit_in_bytes", "4096\n");
    write_file(V1 "job/memory.usage_in_bytes", "1024\n");
    write_file(V1 "job/memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 3\n");
    write_file(V2 "other/memory.max", "1\n");
    assert_cgroup(read_host("5:cpu,cpuacct:/x\n4:memory:/job\n0::/other\n"), 4096, 1024, 3);
}

static void version_1s_huge_number_is_no_limit(void **state)
{
    (void)state;
    write_file(V1 "memory.limit_in_bytes", "9223372036854771712\n");
    write_file(V1 "memory.usage_in_bytes", "1024\n");
    assert_cgroup(read_host("4:memory:/\n"), 0, 1024, 0);
}

static void a_container_sees_its_own_group_at_the_top(void **state)
{
    (void)state;
    write_file(V1 "memory.limit_in_bytes", "4096\n");
    write_file(V1 "memory.usage_in_bytes", "1024\n");
    assert_cgroup(read_host("4:memory:/docker/0123abcd\n"), 4096, 1024, 0);
}

/* Kubernetes repeats a path of some 200 characters for each of a dozen controllers. */
static void the_memory_line_is_found_far_down(void **state)
{
    (void)state;
    char cgroups[4096], *end = cgroups;
    for (int i = 0; i < 12; i++)
        end += sprintf(end, "%d:other:/%0220d\n", 13 - i, 0);
    sprintf(end, "1:memory:/\n");
    write_file(V1 "memory.limit_in_bytes", "4096\n");
    assert_cgroup(read_host(cgroups), 4096, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_machines_figures_are_in_bytes),
        TEST(nothing_is_known_without_proc),
        TEST(version_2_takes_the_tightest_ancestor),
        TEST(version_2_without_a_limit_still_has_its_usage),
        TEST(version_1_wins_where_both_are_mounted),
        TEST(version_1s_huge_number_is_no_limit),
        TEST(a_container_sees_its_own_group_at_the_top),
        TEST(the_memory_line_is_found_far_down),
    };
    return cmocka_run_group_tests_name("host_memory", tests, NULL, NULL);
}
