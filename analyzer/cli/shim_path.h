/* Where the shim that belongs to this program is. */
#ifndef VT_SHIM_PATH_H
#define VT_SHIM_PATH_H

#define SHIM_NAME "libvramtrace.so"
#define SHIM_NOT_FOUND "cannot find " SHIM_NAME " beside this program or in ../lib"

/* Absolute, without symbolic links, and in the arena. NULL if there is none. */
const char *shim_path(void);

#endif
