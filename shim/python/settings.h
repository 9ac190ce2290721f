/* Records an engine's effective settings and its libraries' versions, as the rules name them.
 * Reading the engine's own object covers flags, config files, variables and the Python API alike.
 */
#ifndef VT_SETTINGS_H
#define VT_SETTINGS_H

#include "shim/guard.h"
#include "shim/python/interpreter.h"

/* Records whatever has appeared since the last call. Needs the GIL; may clear Python's error. */
void vt_settings_look(const struct vt_guard *guard, const struct vt_python *python);

void vt_settings_after_fork(void);

#endif
