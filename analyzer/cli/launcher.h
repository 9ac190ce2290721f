/* Runs a program as if we were not there, while keeping a copy of its output. */
#ifndef VT_LAUNCHER_H
#define VT_LAUNCHER_H

#include "analyzer/cli/run_log.h"

/* Passes signals on and output through. `log` may be NULL. Returns the wait status, or -1 with
 * errno set. */
int launch(char **command, struct run_log *log);

/* Ends this process the way that status says the program ended. */
int mirror_status(int status);

#endif
