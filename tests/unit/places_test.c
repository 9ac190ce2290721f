#include "common/places.h"

#include <errno.h>
#include <time.h>

#include "tests/unit/scratch.h"

static struct vt_places places;

static bool make_run(void)
{
    int place = vt_place_open(&places, 0);
    if (place < 0)
        return false;
    int run = vt_place_open_run(&places, place, "run");
    close(place);
    return run >= 0 && close(run) == 0;
}

static void places_are_absolute(void **state)
{
    (void)state;
    vt_places_init(&places, NULL, "relative");
    assert_memory_equal(places.dir[0], scratch, strlen(scratch));
    assert_string_equal(places.dir[0] + strlen(scratch), "/vramtrace-runs");
    assert_ptr_equal(strstr(places.dir[1], "/tmp/vramtrace-runs-"), places.dir[1]);
    vt_places_init(&places, "/data", "/var/tmp/");
    assert_string_equal(places.dir[0], "/data");
    assert_ptr_equal(strstr(places.dir[1], "/var/tmp/vramtrace-runs-"), places.dir[1]);
}

static void a_path_that_is_too_long_is_not_cut_to_another(void **state)
{
    (void)state;
    static char wanted[2 * PATH_MAX];
    vt_places_init(&places, memset(wanted, 'x', sizeof wanted - 1), NULL);
    assert_string_equal(places.dir[0], "");
    assert_false(make_run());
}

static void a_run_is_made_with_its_parents_and_is_private(void **state)
{
    (void)state;
    struct stat status;
    vt_places_init(&places, "a/b", NULL);
    assert_true(make_run());
    assert_true(make_run());
    assert_int_equal(stat("a/b/run", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);
    write_file("a/b/run/x.vrt.log", "");
    assert_false(vt_folder_has_trace("a/b/run"));
    write_file("a/b/run/x.vrt", "");
    assert_true(vt_folder_has_trace("a/b/run"));
}

static void a_file_in_the_way_is_an_error(void **state)
{
    (void)state;
    write_file("taken", "");
    vt_places_init(&places, "taken", NULL);
    assert_false(make_run());
    assert_int_equal(errno, ENOTDIR);
}

static void only_the_users_own_choice_may_be_a_link(void **state)
{
    (void)state;
    vt_places_init(&places, "chosen", scratch);
    assert_int_equal(symlink(".", places.dir[0]) | symlink(".", places.dir[1]), 0);
    assert_true(vt_place_is_usable(&places, 0));
    assert_false(vt_place_is_usable(&places, 1));
}

static void a_run_name_stays_inside_its_directory(void **state)
{
    (void)state;
    char name[VT_RUN_NAME_BYTES];
    vt_run_name(name, "../my job-1.a");
    assert_string_equal(name, "_._my_job-1.a");
}

static void a_new_run_is_named_after_the_time(void **state)
{
    (void)state;
    char name[VT_RUN_NAME_BYTES];
    struct tm named = {0};
    time_t before = time(NULL);
    vt_run_name(name, "");
    const char *tag = strptime(name, "%Y%m%d-%H%M%S-", &named);
    assert_non_null(tag);
    assert_int_equal(strlen(tag), 4);
    assert_in_range(timegm(&named), before, time(NULL) + 1); /* time() may lag by a tick */
}

static void the_size_limit_is_whole_megabytes(void **state)
{
    (void)state;
    assert_int_equal(vt_max_file_bytes(NULL), VT_DEFAULT_MAX_MB * VT_MIB);
    assert_int_equal(vt_max_file_bytes("3"), 3 * VT_MIB);
    static const char *const wrong[] = {"0", "-1", "1.5", "64MB", "x", "99999999999999999999"};
    for (size_t i = 0; i < VT_COUNT(wrong); i++)
        assert_int_equal(vt_max_file_bytes(wrong[i]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(places_are_absolute),
        TEST(a_path_that_is_too_long_is_not_cut_to_another),
        TEST(a_run_is_made_with_its_parents_and_is_private),
        TEST(a_file_in_the_way_is_an_error),
        TEST(only_the_users_own_choice_may_be_a_link),
        TEST(a_run_name_stays_inside_its_directory),
        TEST(a_new_run_is_named_after_the_time),
        TEST(the_size_limit_is_whole_megabytes),
    };
    return cmocka_run_group_tests_name("places", tests, NULL, NULL);
}
