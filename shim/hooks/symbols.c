#include "shim/hooks/symbols.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/rules.h"

#if defined(__x86_64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

vt_dlsym_function *vt_real_dlsym(void)
{
    static vt_dlsym_function *_Atomic real;
    if (!real)
        real = (vt_dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
    return real;
}

static void *quietly(void *result)
{
    if (!result)
        dlerror();
    return result;
}

void *vt_library_open(const char *name, int flags)
{
    return quietly(dlopen(name, flags));
}

void *vt_symbol_in(void *handle, const char *name)
{
    return quietly(vt_real_dlsym()(handle, name));
}

void *vt_symbol_next(const char *name)
{
    return vt_symbol_in(RTLD_NEXT, name);
}

static const char *file_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) && info.dli_fname ? info.dli_fname : NULL;
}

/* $ORIGIN would not follow a symbolic link to the shim. */
void *vt_library_open_beside(const char *name, int flags)
{
    const char *loaded = file_of(vt_library_open_beside);
    char *shim = loaded ? realpath(loaded, NULL) : NULL, *path;
    void *library = NULL;
    if (shim && asprintf(&path, "%.*s/%s", (int)(strrchr(shim, '/') - shim), shim, name) >= 0) {
        library = vt_library_open(path, flags);
        free(path);
    }
    free(shim);
    return library;
}

/* Searches a loaded library and what it depends on. */
static void *symbol_under(const char *library, const char *name)
{
    void *handle = library ? vt_library_open(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *function = vt_symbol_in(handle, name);
    dlclose(handle);
    /* The program's own handle searches the global scope, where we come first. */
    return function && file_of(function) != file_of(vt_symbol_displaced) ? function : NULL;
}

void *vt_symbol_displaced(const char *name, const void *caller, const char *library,
                          const char *const *sonames)
{
    void *next = vt_symbol_next(name), *function = NULL;
    /* Another interposer comes before everything. Otherwise the caller's own library does: with
     * two CUDA runtimes in one process, the global one may be the wrong version. */
    if (file_of(next) && !vt_glob(library, file_of(next)))
        function = next;
    /* A caller that defines the name itself is an interposer ahead of us, and would be called
     * again. */
    void *own = function ? NULL : symbol_under(file_of(caller), name);
    if (own && (file_of(own) != file_of(caller) || vt_glob(library, file_of(own))))
        function = own;
    if (!function)
        function = next;
    for (; !function && *sonames; sonames++)
        function = symbol_under(*sonames, name);
    if (file_of(function))
        vt_library_open(file_of(function), RTLD_LAZY | RTLD_NOLOAD);
    return function;
}
