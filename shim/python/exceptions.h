/* Records the exceptions that a Python program dies of or prints. */
#ifndef VT_EXCEPTIONS_H
#define VT_EXCEPTIONS_H

#include "shim/python/interpreter.h"

/* Needs the GIL. */
void vt_exceptions_watch(const struct vt_python *python);

#endif
