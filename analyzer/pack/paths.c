/* A directory may be named after a person, a customer or a project, and no pattern can tell. So a
 * path keeps only the directories that are known to be harmless, which include all that the stage
 * rules look for. */
#include <string.h>

#include "analyzer/pack/redactor.h"
#include "common/input_limits.h"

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

static const char *concatenated(const struct strings *parts)
{
    size_t length = 0;
    LIST_EACH (*parts, part)
        length += strlen(*part);
    char *whole = arena_alloc(length + 1), *end = whole;
    LIST_EACH (*parts, part)
        end = stpcpy(end, *part);
    return whole;
}

const char *withhold_directories(struct redactor *redactor, const char *path)
{
    if (vt_glob(SYSTEM, path) && !vt_glob("/dev/shm/*|*/../*", path))
        return path;
    /* An engine that runs from its checkout has no site-packages to start from. */
    bool is_checkout = vt_glob("*.py|*.so", path) && !strstr(path, "-packages/");
    bool in_library = false, in_package = false, withholding = false;
    char *copy = arena_copy(path), *rest = copy;
    const char *parent = "";
    int withheld = 0; /* the length of the path up to the last directory that is */
    struct strings kept = {0};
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
            *LIST_ADD(kept) = arena_format("%s%s", keep ? shown : WITHHELD, slash);
        if ((withholding = !keep))
            withheld = (int)(rest - copy);
    }
    if (withheld && redactor->directories.count < VT_LIMIT_REDACTED_NAMES)
        strings_add_once(&redactor->directories, arena_format("%.*s", withheld, path));
    return concatenated(&kept);
}
