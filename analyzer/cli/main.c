#include <string.h>

#include "analyzer/cli/cli.h"
#include "analyzer/cli/shim_path.h"
#include "analyzer/doctor/doctor.h"
#include "analyzer/version.h"
#include "analyzer/words.h"

static const struct cli_command *const commands[] = {
    &run_command,  &report_command, &pack_command,   &watch_command,
    &diff_command, &fit_command,    &export_command, &doctor_command};

static void print_usage(FILE *out)
{
    fputs("vramtrace tells which stage of an LLM server ran out of GPU memory.\n\n"
          "Record:  LD_PRELOAD=libvramtrace.so COMMAND\n\nCommands:\n",
          out);
    for (size_t i = 0; i < VT_COUNT(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'vramtrace COMMAND --help' describes each.\n", out);
}

static int print_shim_path(void)
{
    const char *path = shim_path();
    if (!path)
        return cli_error(SHIM_NOT_FOUND);
    puts(path);
    return cli_finish();
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_TROUBLE;
    }
    for (size_t i = 0; i < VT_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i]->name) == 0)
            return cli_dispatch(commands[i], argc - 1, argv + 1);
    if (argc == 3 && strcmp(argv[1], PROBE_ARGUMENT) == 0)
        return doctor_probe(argv[2]);
    if (strcmp(argv[1], "--shim-path") == 0)
        return print_shim_path();
    if (vt_glob("--help|-h|help", argv[1]))
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("vramtrace " VERSION);
    else
        return cli_error("unknown command '%s'; see 'vramtrace --help'", printable(argv[1]));
    return 0;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    arena_release();
    return status;
}
