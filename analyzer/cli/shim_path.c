#include "analyzer/cli/shim_path.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "analyzer/memory.h"
#include "common/vocabulary.h"

/* A build keeps the two side by side. `make install`, the wheel and the tarball use bin and lib. */
static const char *shim_near(const char *program)
{
    static const char *const places[] = {".", "../lib"};
    char self[PATH_MAX], found[PATH_MAX];
    if (!program || !realpath(program, self))
        return NULL;
    const char *directory = dirname(self);
    for (size_t i = 0; i < VT_COUNT(places); i++)
        if (realpath(arena_format("%s/%s/" SHIM_NAME, directory, places[i]), found))
            return arena_format("%s", found);
    return NULL;
}

const char *shim_path(void)
{
    const char *path = shim_near("/proc/self/exe");
    /* A chroot may have no /proc. */
    return path ? path : shim_near((const char *)getauxval(AT_EXECFN));
}
