/* Names for native frames. The shim only knows exported ones; where the same binary is at hand,
 * by build id, its symbol table has the rest. */
#ifndef VT_ANALYZER_SYMBOLS_H
#define VT_ANALYZER_SYMBOLS_H

#include <stdint.h>

/* A vt_namer. */
const char *symbols_name(const char *module, const char *build_id, uint64_t position);

/* A C++ name without its parameters, or any other name as it is. */
const char *symbols_demangle(const char *name);

#endif
