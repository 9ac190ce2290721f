#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/gpu/checks.h"

static const char *results;
static int commands;

void keep_results_in(const char *folder)
{
    results = folder;
    commands = 0;
}

static void write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static struct result run_in_new_folder(const char *command)
{
    const char *folder = format_text("%s/%d", results, ++commands);
    mkdir(results, 0777);
    assert_true(mkdir(folder, 0777) == 0 && chdir(folder) == 0);
    struct result result = sh("exec 2>&1; %s", command);
    write_file("command.txt", format_text("%s\n", command));
    write_file("output.txt", result.out);
    if (result.status == 124)
        fail_msg("ran out of time in %s: %s", folder, command);
    return result;
}

struct result run(const char *format, ...)
{
    FORMATTED(command);
    return run_in_new_folder(command);
}

const char *run_to(int status, const char *format, ...)
{
    FORMATTED(command);
    struct result result = run_in_new_folder(command);
    if (result.status != status) {
        show_end(result.out);
        fail_msg("status %d, not %d, from: %s", result.status, status, command);
    }
    return result.out;
}

int64_t figure(const char *output, const char *name)
{
    return printed_number(output, format_text("\n%s ", name));
}

int64_t held_bytes(const char *card)
{
    int64_t listed = figure(card, "listed");
    return listed ? listed : figure(card, "used") - machine.used;
}

const char *in_mib(int64_t bytes)
{
    return format_text(bytes % MIB ? "%.2f MiB" : "%.0f MiB", (double)bytes / MIB);
}

long long too_much(void)
{
    return 2 * machine.total / MIB;
}
