#include "shim/writer/say.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "vramtrace: "

static int can_write(size_t bytes)
{
    struct pollfd target = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&target, 1, 0) != 1 || target.revents != POLLOUT)
        return 0;
    struct stat status;
    struct rlimit limit;
    return fstat(STDERR_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
           getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)status.st_size + bytes < limit.rlim_cur;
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
    if (can_write(bytes) && write(STDERR_FILENO, line, bytes) < 0)
        return; /* there is nobody to tell */
}
