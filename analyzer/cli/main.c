#include <string.h>

#include "analyzer/cli/cli.h"
#include "analyzer/words.h"

#define VERSION "0.1.0"

static const struct cli_command *const commands[] = {&run_command,   &report_command, &pack_command,
                                                     &watch_command, &diff_command,   &fit_command,
                                                     &export_command};

static void print_usage(FILE *out)
{
    fputs("vramtrace tells which stage of an LLM server ran out of GPU memory.\n\n"
          "Record:  LD_PRELOAD=libvramtrace.so COMMAND\n\nCommands:\n",
          out);
    for (size_t i = 0; i < VT_COUNT(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'vramtrace COMMAND --help' describes each.\n", out);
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
