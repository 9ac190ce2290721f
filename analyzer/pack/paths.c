/* A directory may be named after a person, a customer or a project, and no pattern can tell. So a
 * path keeps only the directories that are known to be harmless, which include all that the stage
 * rules look for. */
#include <string.h>

#include "analyzer/pack/redactor.h"

#define LIBRARIES "site-packages|dist-packages|python3.*|models--*"
#define SYSTEM "/usr/lib/*|/usr/lib64/*|/usr/bin/*|/usr/local/cuda*|/lib/*|/lib64/*|/bin/*|/dev/*"
#define PER_USER "torchinductor_"

static bool is_in_the_rules(const char *name)
{
    return strcmp(name, "ray") == 0 || strstr(vt_builtin_rules, arena_format("*/%s/", name));
}

static bool is_package_name(const char *name)
{
    return !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

const char *withhold_directories(struct redactor *redactor, const char *path)
{
    if (vt_glob(SYSTEM, path) && !vt_glob("/dev/shm/*|*/../*", path))
        return path;
    /* An engine that runs from its checkout has no site-packages to start from. */
    bool is_checkout = vt_glob("*.py|*.so", path) && !strstr(path, "-packages/");
    bool in_library = false, in_package = false, withholding = false;
    char *copy = arena_format("%s", path), *rest = copy;
    const char *kept = "", *parent = "", *withheld = NULL;
    for (const char *name; (name = strsep(&rest, "/")); parent = name) {
        bool is_last = !rest || !*rest;
        const char *shown = name, *slash = rest ? "/" : "";
        if (is_last && *name && vt_glob("home|Users", parent))
            shown = redactor_alias(redactor, PRIVATE_USER, name);
        if (vt_glob(PER_USER "*", name))
            shown = arena_format(PER_USER "%s",
                                 redactor_alias(redactor, PRIVATE_USER, name + strlen(PER_USER)));
        in_library |= !is_last && vt_glob(LIBRARIES, name) && !strstr(rest, "-packages/");
        in_package = is_in_the_rules(name) || (in_package && is_checkout && is_package_name(name) &&
                                               strcmp(parent, "lib") != 0);
        bool keep =
            is_last || in_library || in_package || shown != name || vt_glob("|.|..|...", name);
        if (keep || !withholding)
            kept = arena_format("%s%s%s", kept, keep ? shown : WITHHELD, slash);
        if ((withholding = !keep))
            withheld = arena_format("%.*s", (int)(rest - copy), path);
    }
    if (withheld)
        strings_add_once(&redactor->directories, withheld);
    return kept;
}
