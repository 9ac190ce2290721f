#include "tests/support/harness.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELUDE                                                                             \
    "ulimit -c 0; await() { for _ in {1..6000}; do [ -e $1 ] && return; sleep 0.01; done; " \
    "echo \"await: no $1\" >&2; return 1; }; "

static char scratch[PATH_MAX];
static time_t deadline;

const char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    assert_true(vasprintf(&text, format, arguments) >= 0);
    return text;
}

const char *format_text(const char *format, ...)
{
    FORMATTED(text);
    return text;
}

__attribute__((constructor)) static void select_tests(void)
{
    cmocka_set_test_filter(getenv("ONLY"));
}

static void prepare_environment(void)
{
    const char *build = getenv("BUILD");
    if (!build || !getenv("ROOT")) {
        fputs("BUILD and ROOT must be set; run the tests through make\n", stderr);
        exit(2);
    }
    setenv("PATH", format_text("%s:%s/programs:%s/sim:%s", build, build, build, getenv("PATH")), 1);
    setenv("TRACE", format_text("env LD_PRELOAD=%s/libvramtrace.so", build), 1);
    setenv("GPU", "simgpu run --", 0);
    unsetenv("VRAMTRACE_DIR");
    unsetenv("VRAMTRACE_RUN");
    unsetenv("VRAMTRACE_MAX_MB");
    unsetenv("VRAMTRACE_KEEP");
    unsetenv("MAKEFLAGS");
    unsetenv("ONLY");
}

int enter_scratch(void **state)
{
    (void)state;
    if (!*scratch)
        prepare_environment();
    snprintf(scratch, sizeof scratch, "/tmp/vt-XXXXXX"); /* short: engines put sockets in it */
    if (!mkdtemp(scratch) || chdir(scratch) != 0)
        return -1;
    return setenv("TMPDIR", scratch, 1);
}

int leave_scratch(void **state)
{
    (void)state;
    if (getenv("KEEP")) {
        print_message("kept %s\n", scratch);
        return 0;
    }
    return chdir("/") || system(format_text("rm -rf %s", scratch));
}

static const char *read_back(FILE *file)
{
    fseek(file, 0, SEEK_END);
    size_t bytes = (size_t)ftell(file);
    char *text = calloc(bytes + 1, 1);
    rewind(file);
    assert_int_equal(fread(text, 1, bytes, file), bytes);
    fclose(file);
    return text;
}

void sh_set_deadline(time_t when)
{
    deadline = when;
}

struct result sh(const char *format, ...)
{
    FORMATTED(command);
    FILE *out = tmpfile(), *err = tmpfile();
    long seconds = deadline ? deadline - time(NULL) : 900;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(out), STDOUT_FILENO);
        dup2(fileno(err), STDERR_FILENO);
        if (freopen("/dev/null", "r", stdin))
            execlp("timeout", "timeout", "-k", "5", format_text("%ld", seconds > 1 ? seconds : 1),
                   "bash", "-c", format_text(PRELUDE "%s\nexit", command), NULL);
        _exit(127);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return (struct result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                           read_back(out), read_back(err)};
}

void show_end(const char *text)
{
    size_t length = strlen(text);
    fprintf(stderr, "%s\n", text + (length > 6000 ? length - 6000 : 0));
}

struct result sh_ok(const char *format, ...)
{
    FORMATTED(command);
    struct result result = sh("%s", command);
    if (result.status) {
        show_end(result.out);
        show_end(result.err);
        fail_msg("status %d from: %s", result.status, command);
    }
    return result;
}

void need(const char *format, ...)
{
    FORMATTED(command);
    if (sh("%s", command).status != 0)
        skip();
}

static void assert_adds_up(json_t *device)
{
    static const char *const parts[] = {"allocator_cache_bytes", "other_processes_bytes",
                                        "reserved_bytes", "untracked_bytes", "free_bytes"};
    if (json_is_null(at(device, "total_bytes")))
        return;
    int64_t sum = -number_at(device, "spilled_bytes");
    for (size_t i = 0; i < COUNT(parts); i++)
        sum += json_integer_value(at(device, parts[i]));
    const char *stage;
    json_t *bytes;
    json_object_foreach (at(device, "stages"), stage, bytes)
        sum += json_integer_value(bytes);
    assert_int_equal(sum, number_at(device, "total_bytes"));
}

json_t *sh_json(const char *format, ...)
{
    FORMATTED(command);
    json_error_t error;
    json_t *json = json_loads(sh_ok("%s", command).out, 0, &error);
    if (!json)
        fail_msg("%s: %s", command, error.text);
    json_t *device, *devices = json_object_get(json, "verdict") ? at(json, "devices") : NULL;
    size_t i;
    json_array_foreach (devices, i, device) /* a log may leave a part unknown */
        if (strcmp(text_at(json, "source"), "log") != 0 || !json_is_null(at(device, "free_bytes")))
            assert_adds_up(device);
    return json;
}

json_t *report(void)
{
    return sh_json("vramtrace report --format json");
}

json_t *at(json_t *json, const char *path)
{
    char copy[256], *rest = copy;
    snprintf(copy, sizeof copy, "%s", path);
    while (json && rest) {
        const char *key = strsep(&rest, ".");
        json = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
                                   : json_object_get(json, key);
    }
    return json;
}

int64_t number_at(json_t *json, const char *path)
{
    json_t *value = at(json, path);
    if (!json_is_integer(value) && (value || !strstr(path, "stages.")))
        fail_msg("%s is not a number", path);
    return json_integer_value(value);
}

const char *text_at(json_t *json, const char *path)
{
    json_t *value = at(json, path);
    if (!json_is_string(value) && !json_is_null(value))
        fail_msg("%s is not text", path);
    return json_is_string(value) ? json_string_value(value) : "null";
}

bool has_limit(json_t *report, const char *fragment)
{
    return strstr(json_dumps(at(report, "limits"), 0), fragment) != NULL;
}

static void assert_text_at(json_t *report, const char *path, const char *expected)
{
    if (strcmp(text_at(report, path), expected) == 0)
        return;
    show_end(sh("vramtrace report").out);
    fail_msg("%s is %s, not %s", path, text_at(report, path), expected);
}

void assert_outcome(json_t *report, const char *outcome)
{
    assert_text_at(report, "verdict.outcome", outcome);
}

void assert_verdict(json_t *report, const char *outcome, const char *stage, const char *phase)
{
    assert_outcome(report, outcome);
    assert_text_at(report, "verdict.failed_stage", stage);
    assert_text_at(report, "verdict.phase", phase);
}

void assert_contains(const char *text, const char *fragment)
{
    if (strstr(text, fragment))
        return;
    show_end(text);
    fail_msg("the text above lacks \"%s\"", fragment);
}

void assert_refusal(struct result result, const char *cause)
{
    assert_contains(result.err, cause);
    assert_int_equal(result.status, 2);
    assert_string_equal(result.out, "");
    assert_int_equal(count_of(result.err, "\n"), 1);
}

void assert_within_percent(int64_t value, int64_t expected, double percent)
{
    if (expected <= 0 || (double)llabs(value - expected) > (double)expected * percent / 100)
        fail_msg("%lld is not within %g%% of %lld", (long long)value, percent, (long long)expected);
}

int count_of(const char *text, const char *fragment)
{
    int count = 0;
    for (; (text = strstr(text, fragment)); text++)
        count++;
    return count;
}

int64_t simulated_bytes(const char *state_file, int64_t pid)
{
    json_t *ledger = sh_json("simgpu ledger %s", state_file), *row;
    int64_t bytes = 0;
    size_t i;
    json_array_foreach (at(ledger, "processes"), i, row)
        if (number_at(row, "pid") == pid)
            bytes += number_at(row, "allocated_bytes") + number_at(row, "context_bytes") +
                     number_at(row, "module_bytes") + number_at(row, "graph_bytes");
    return bytes;
}
