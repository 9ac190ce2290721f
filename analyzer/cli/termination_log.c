#include "analyzer/cli/termination_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/render/render.h"

/* Of a longer message the kubelet keeps the end, and so would lose the verdict. */
#define MOST_BYTES 4096

static int open_plain_file(const char *path, struct stat *status)
{
    if (lstat(path, status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status->st_mode)
               ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
               : -1;
}

const char *termination_log_find(struct termination_log *log, const char *path)
{
    *log = (struct termination_log){.path = path};
    int fd = open_plain_file(path, &log->before);
    if (fd < 0)
        return errno == EINVAL ? "not a regular file" : strerror(errno);
    close(fd);
    return NULL;
}

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return before->st_size == now->st_size && before->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

void termination_log_write(const struct termination_log *log, const struct report *report)
{
    struct stat now;
    int fd = open_plain_file(log->path, &now);
    if (fd < 0)
        return;
    if (is_unchanged(&log->before, &now) && ftruncate(fd, 0) == 0)
        now.st_size = 0;
    const char *text = arena_format("%s%s", now.st_size ? "\n" : "",
                                    text_report(report, (struct render_options){0}));
    size_t room = now.st_size < MOST_BYTES ? MOST_BYTES - (size_t)now.st_size : 0;
    const char *last = memrchr(text, '\n', strnlen(text, room));
    if (last && write(fd, text, (size_t)(last - text) + 1) < 0)
        errno = 0; /* the same report has gone to standard error */
    close(fd);
}
