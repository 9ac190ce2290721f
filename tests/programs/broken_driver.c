/* Stands for libcuda.so.1 or libnvidia-ml.so.1, and fails to start in the way that $BROKEN says:
 * "hang" (after writing its pid to the file `hung`), "crash", or an error's number. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int start(void)
{
    const char *how = getenv("BROKEN");
    if (!how || strcmp(how, "crash") == 0)
        return raise(SIGSEGV);
    if (strcmp(how, "hang") != 0)
        return atoi(how);
    FILE *note = fopen("hung.new", "w");
    if (!note || fprintf(note, "%d\n", (int)getpid()) < 0 || fclose(note) ||
        rename("hung.new", "hung"))
        return -1;
    for (;;)
        pause();
}

int cuInit(unsigned flags)
{
    (void)flags;
    return start();
}

int nvmlInit_v2(void)
{
    return start();
}
