#include "shim/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    static char **ours;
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
