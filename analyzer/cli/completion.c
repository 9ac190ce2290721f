/* The completions for bash. `make manual` refreshes the copy that is installed. */
#include <string.h>

#include "analyzer/cli/help.h"

/* It needs nothing from the bash-completion package, which containers seldom have. */
static const char start[] =
    "# Written by `vramtrace --generate bash`.\n"
    "# shellcheck shell=bash\n"
    "\n"
    "_vramtrace_offer() { mapfile -t COMPREPLY < <(compgen \"$@\" -- \"$word\"); }\n"
    "_vramtrace_paths() { compopt -o filenames 2>/dev/null; _vramtrace_offer \"$@\"; }\n"
    "\n"
    "_vramtrace() {\n"
    "  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} options at\n"
    "  local command=${COMP_WORDS[1]}\n"
    "  COMPREPLY=()\n"
    "  # bash splits --option=value into three words.\n"
    "  [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "  [[ $word != = ]] || word=\n"
    "  [[ $COMP_CWORD != 1 && $command != -* ]] || command=\n"
    "\n";

/* After the options of a command that takes one, the line is that program's. */
static const char hand_over[] =
    "  if [[ $command == %s ]]; then\n"
    "    for ((at = 2; at < COMP_CWORD; at++)); do\n"
    "      case ${COMP_WORDS[at]} in\n"
    "      %s) [[ ${COMP_WORDS[++at]} != = ]] || ((at++)) ;;\n"
    "      --) ((at++)); before=--; break ;;\n"
    "      -*) ;;\n"
    "      *) before=--; break ;;\n"
    "      esac\n"
    "    done\n"
    "    if [[ $before == -- ]] || { ((at == COMP_CWORD)) && [[ $word != -* ]]; }; then\n"
    "      if declare -F _command_offset >/dev/null; then\n"
    "        _command_offset \"$at\"\n"
    "      elif ((at == COMP_CWORD)); then\n"
    "        _vramtrace_offer -c\n"
    "      else\n"
    "        _vramtrace_paths -f\n"
    "      fi\n"
    "      return 0\n"
    "    fi\n"
    "  fi\n\n";

/* Only a card's name has blanks, and it may have hyphens instead. */
static const char *as_words(const char *choices)
{
    char *words = arena_copy(choices), *end = words;
    for (const char *c = choices; *c; c++)
        if (*c != ',')
            *end++ = *c == ' ' && c[-1] != ',' ? '-' : *c;
    *end = '\0';
    return words;
}

static const char *value_action(const struct cli_option *option)
{
    if (option->choices)
        return arena_format("_vramtrace_offer -W '%s'; ", as_words(option->choices()));
    if (vt_glob("FILE*|PATH|TRACE", option->value))
        return "_vramtrace_paths -f; ";
    return strcmp(option->value, "DIR") == 0 ? "_vramtrace_paths -d; " : "";
}

static const char *spellings(const struct cli_option *option)
{
    return option->letter ? arena_format("--%s | -%c", option->name, option->letter)
                          : arena_format("--%s", option->name);
}

static void print_case(const char *pattern, const struct cli_option *option, const char *operands)
{
    const char *names = option == cli_program_options ? "" : " --help";
    printf("  %s)\n    case $before in\n", pattern);
    for (; option->name; option++) {
        names = arena_format("%s --%s", names, option->name);
        if (option->value)
            printf("    %s) %sreturn 0 ;;\n", spellings(option), value_action(option));
    }
    printf("    esac\n    options='%s'\n", names + 1);
    if (operands)
        printf("    [[ $word == -* ]] || { %s; return 0; }\n", operands);
    puts("    ;;");
}

static void print_hand_over(const struct cli_command *command)
{
    const char *valued = NULL;
    for (const struct cli_option *option = command->options; option->name; option++)
        if (option->value)
            valued =
                valued ? arena_format("%s | %s", valued, spellings(option)) : spellings(option);
    printf(hand_over, command->name, valued ? valued : "''");
}

void help_bash_completion(void)
{
    const char *names = "help";
    fputs(start, stdout);
    for (const struct cli_command *const *command = cli_commands; *command; command++) {
        names = arena_format("%s %s", names, (*command)->name);
        if ((*command)->takes_command)
            print_hand_over(*command);
    }
    puts("  case $command in");
    print_case("'' | help", cli_program_options, arena_format("_vramtrace_offer -W '%s'", names));
    for (const struct cli_command *const *command = cli_commands; *command; command++)
        print_case((*command)->name, (*command)->options,
                   *(*command)->operands ? "_vramtrace_paths -f" : NULL);
    puts("  esac\n  _vramtrace_offer -W \"$options\"\n}\n\ncomplete -F _vramtrace vramtrace");
}
