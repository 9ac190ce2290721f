/* The table of commands, printed for people and for shells. */
#ifndef VT_CLI_HELP_H
#define VT_CLI_HELP_H

#include "analyzer/cli/cli.h"

#define PURPOSE "tell which stage of an LLM server ran out of GPU memory"

/* The way from a crash to a report. It ends with an empty entry. */
extern const struct cli_example help_first_steps[];

void help_program(FILE *out);
void help_command(const struct cli_command *command);
void help_man_page(void);
void help_bash_completion(void);

/* "[options] PATH" */
const char *help_arguments(const struct cli_command *command);

#endif
