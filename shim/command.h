/* The command line as a trace may keep it: flag names, and the values that the rules allow. */
#ifndef VT_COMMAND_H
#define VT_COMMAND_H

#include <stddef.h>

#include "common/rules.h"

/* `words` holds `bytes` of NUL-terminated words. What is withheld becomes "...". */
void vt_command_redact(const struct vt_rules *rules, const char *words, size_t bytes, char *out,
                       size_t out_bytes);

/* This process's command or, for a multiprocessing child, whose own says nothing, `inherited`.
 * Call it early: setproctitle overwrites the original. */
const char *vt_command_of_process(const struct vt_rules *rules, const char *inherited);

#endif
