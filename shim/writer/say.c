#include "shim/writer/say.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "vramtrace: "

static bool can_write(size_t bytes)
{
    /* A standard stream is inherited. One that is not is a file or socket that the program opened
     * after closing the stream. */
    if (fcntl(STDERR_FILENO, F_GETFD) != 0)
        return false;
    struct pollfd target = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&target, 1, 0) != 1 || target.revents != POLLOUT)
        return false;
    struct stat status;
    struct rlimit limit;
    return fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
           getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)status.st_size + bytes < limit.rlim_cur;
}

/* A reader may leave after the poll, and a terminal may stop a background job that writes. */
static void write_without_signals(const char *line, size_t bytes)
{
    sigset_t blocked, before, pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    sigpending(&pending);
    if (write(STDERR_FILENO, line, bytes) < 0 && errno == EPIPE &&
        !sigismember(&pending, SIGPIPE)) {
        sigdelset(&blocked, SIGTTOU);
        sigtimedwait(&blocked, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void vt_say(const char *format, ...)
{
    char line[1024] = PREFIX;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + strlen(PREFIX), sizeof line - sizeof PREFIX, format, arguments);
    va_end(arguments);
    size_t bytes = strlen(line);
    line[bytes++] = '\n';
    if (can_write(bytes))
        write_without_signals(line, bytes);
}
