/* Runs the checks within the time allowed. The kit's `run` script starts it, in the folder that is
 * to keep the results. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tests/gpu/checks.h"

#define MAX_CHECKS 64
#define USUAL_CHECK_SECONDS 88
/* All of them together get the time of this many, which by default is under 8 minutes. */
#define CHECKS_IN_TOTAL 5

static const char *results;
static int check_seconds = USUAL_CHECK_SECONDS;
static time_t end;
static bool any_ran;

static void start_clock(int seconds)
{
    sh_set_deadline(MIN(time(NULL) + seconds, end));
}

static int set_up(void **state)
{
    /* The harness's own prefix would drop what is already preloaded, such as a simulated runtime.
     */
    const char *preloaded = getenv("LD_PRELOAD");
    if (enter_scratch(state))
        return -1;
    setenv("TRACE", format_text("%s:%s", getenv("TRACE"), preloaded ? preloaded : ""), 1);
    keep_results_in(format_text("%s/survey", results));
    start_clock(USUAL_CHECK_SECONDS);
    survey_machine();
    return 0;
}

static void run_check(void **state)
{
    const struct check *check = *state;
    any_ran = true;
    findings_begin(check->assumption);
    if (time(NULL) >= end)
        fail_msg("the time for all checks is used up");
    keep_results_in(format_text("%s/%s", results, check->name));
    setenv("SETTINGS", check->environment, 1);
    start_clock(check_seconds);
    check->function();
    findings_end();
}

int main(void)
{
    const struct check *const lists[] = {product_checks, interception_checks, driver_checks,
                                         pytorch_checks};
    struct CMUnitTest tests[MAX_CHECKS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(lists); i++) {
        for (const struct check *check = lists[i]; check->name; check++) {
            if (count == MAX_CHECKS)
                abort();
            tests[count++] = (struct CMUnitTest){check->name, run_check, NULL, NULL, (void *)check};
        }
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    results = get_current_dir_name();
    const char *asked = getenv("CHECK_SECONDS");
    if (asked)
        check_seconds = atoi(asked);
    end = time(NULL) + CHECKS_IN_TOTAL * MAX(check_seconds, USUAL_CHECK_SECONDS);
    int failed = _cmocka_run_group_tests("gpu", tests, count, set_up, leave_scratch);
    if (!failed && !any_ran) {
        fputs("check-gpu: no check matches ONLY\n", stderr);
        return 2;
    }
    findings_print();
    return failed != 0;
}
