#include "tests/support/unharmed.h"

#include <stdlib.h>
#include <string.h>

#define OURS "vramtrace: "

static char *without_our_lines(const char *text)
{
    char *rest = calloc(strlen(text) + 1, 1), *out = rest;
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n");
        length += text[length] == '\n';
        if (strncmp(text, OURS, strlen(OURS)) != 0)
            out = mempcpy(out, text, length);
    }
    return rest;
}

void assert_same_run(struct result traced, struct result plain)
{
    char *errors = without_our_lines(traced.err);
    bool same = traced.status == plain.status && strcmp(traced.out, plain.out) == 0 &&
                strcmp(errors, plain.err) == 0;
    free(errors);
    if (same)
        return;
    show_end(format_text("plain:\n%s%s", plain.out, plain.err));
    show_end(format_text("traced:\n%s%s", traced.out, traced.err));
    fail_msg("the runs above differ; status %d plain, %d traced", plain.status, traced.status);
}

struct result run_both_ways(int status, const char *command)
{
    struct result plain = sh("rm -rf vramtrace-runs; SHIM=; %s", command);
    if (plain.status != status) {
        show_end(plain.err);
        fail_msg("status %d without the shim, from: %s", plain.status, command);
    }
    struct result traced = sh("SHIM=$BUILD/libvramtrace.so; %s", command);
    assert_same_run(traced, plain);
    return traced;
}

json_t *assert_usual_stages(void)
{
    json_t *json = report();
    assert_int_equal(number_at(json, "devices.0.stages.weights"), 100 * MIB);
    assert_int_equal(number_at(json, "devices.0.stages.kv_cache"), 50 * MIB);
    return json;
}
