#include "shim/environment.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "vramtrace/format.h"

/* The array that we installed. setenv never frees one that it did not make. */
static char **ours;

/* The variable's position, or that of the closing NULL. */
static size_t position_of(const char *name)
{
    size_t length = strlen(name), i = 0;
    while (environ[i] && (strncmp(environ[i], name, length) != 0 || environ[i][length] != '='))
        i++;
    return i;
}

const char *vt_environment_get(const char *name)
{
    const char *entry = environ ? environ[position_of(name)] : NULL;
    return entry ? entry + strlen(name) + 1 : NULL;
}

void vt_environment_set(const char *name, const char *value)
{
    const char *current = vt_environment_get(name);
    if (!environ || (current && strcmp(current, value) == 0))
        return;
    size_t count = 0;
    while (environ[count])
        count++;
    char **copy = calloc(count + 2, sizeof *copy), *entry;
    if (!copy || asprintf(&entry, "%s=%s", name, value) < 0) {
        free(copy);
        return;
    }
    memcpy(copy, environ, count * sizeof *copy);
    copy[position_of(name)] = entry;
    free(ours);
    environ = ours = copy;
}

void vt_environment_each(void (*visit)(const char *entry, void *context), void *context)
{
    /* Through this file a stale pointer gives an error instead of a fault. */
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (memory < 0) {
        for (char **entry = ours; entry && *entry; entry++)
            visit(*entry, context);
        return;
    }
    char text[VT_MAX_TEXT];
    uintptr_t entry;
    for (uintptr_t slot = (uintptr_t)environ;
         pread(memory, &entry, sizeof entry, (off_t)slot) == sizeof entry && entry;
         slot += sizeof entry) {
        ssize_t bytes = pread(memory, text, sizeof text - 1, (off_t)entry);
        text[bytes > 0 ? bytes : 0] = '\0';
        visit(text, context);
    }
    close(memory);
}
