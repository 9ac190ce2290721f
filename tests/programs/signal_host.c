/* Kills its child from a handler on an alternate stack, and prints how much of that stack it took.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char stack[1 << 16];
static pid_t child;

static void kill_child(int signal)
{
    (void)signal;
    kill(child, SIGKILL);
}

int main(void)
{
    memset(stack, '.', sizeof stack - 1);
    struct sigaction action = {.sa_handler = kill_child, .sa_flags = SA_ONSTACK};
    if (sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack - 1}, NULL) ||
        sigaction(SIGUSR1, &action, NULL) || (child = fork()) < 0)
        return 1;
    if (!child)
        return (int)sleep(60);
    raise(SIGUSR1);
    printf("%zu\n", sizeof stack - strspn(stack, "."));
    return 0;
}
