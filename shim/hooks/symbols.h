/* The shim's own lookups. They bypass its dlsym hook, and leave no error for the host's dlerror. */
#ifndef VT_SYMBOLS_H
#define VT_SYMBOLS_H

typedef void *vt_dlsym_function(void *handle, const char *name);

vt_dlsym_function *vt_real_dlsym(void);

void *vt_library_open(const char *name, int flags);
void *vt_library_open_beside(const char *name, int flags); /* in the shim's own folder */
void *vt_symbol_in(void *handle, const char *name);
/* The next definition after ours in the global scope. */
void *vt_symbol_next(const char *name);

/* What a call to `name` would have reached without the shim, or NULL. `library` is a glob for the
 * files that really implement it, and `sonames` lists them, ending in NULL. `caller` is the call's
 * return address or NULL. The function's library is kept loaded. */
void *vt_symbol_displaced(const char *name, const void *caller, const char *library,
                          const char *const *sonames);

#endif
