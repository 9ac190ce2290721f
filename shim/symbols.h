/* The shim's own lookups. They bypass its dlsym hook, and leave the host's dlerror as it was. */
#ifndef VT_SYMBOLS_H
#define VT_SYMBOLS_H

#include <stdbool.h>

typedef void *vt_dlsym_function(void *handle, const char *name);

vt_dlsym_function *vt_real_dlsym(void);

/* Each dlopen, dlsym or dlclose discards the thread's last error, and frees its text even if the
 * program is still reading it. These go around any code that may make such a call. */
void *vt_dlerror_set_aside(void);
void vt_dlerror_restore(void *set_aside);

void *vt_library_open(const char *name, int flags);
void *vt_library_open_beside(const char *name, int flags); /* in the shim's own folder */
void *vt_symbol_in(void *handle, const char *name);
/* The next definition after ours in the global scope, other than in a copy of the shim. */
void *vt_symbol_next(const char *name);

/* Whether another copy of the shim comes before this one. */
bool vt_symbols_are_shadowed(void);

/* What a call to `name` would have reached without the shim, or NULL. `library` is a glob for the
 * files that really implement it, and `sonames` lists them, ending in NULL. `caller` is the call's
 * return address or NULL. The function's library is kept loaded. Only the first search for each
 * name and calling library takes the loader's lock. */
void *vt_symbol_displaced(const char *name, const void *caller, const char *library,
                          const char *const *sonames);

#endif
