#ifndef VT_SMALL_FILE_H
#define VT_SMALL_FILE_H

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

/* Reads the start of a /proc or /sys file as a string, empty on failure. Returns its length. */
static inline size_t vt_read_small_file(const char *path, char *text, size_t capacity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t bytes = fd < 0 ? 0 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    size_t length = bytes > 0 ? (size_t)bytes : 0;
    text[length] = '\0';
    return length;
}

#endif
