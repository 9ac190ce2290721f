/* Runs a program as if we were not there, while keeping a copy of its output. */
#ifndef VT_LAUNCHER_H
#define VT_LAUNCHER_H

#include <stdint.h>

/* Passes signals on and output through. `log_path` may be NULL; a log that reaches `max_log_bytes`
 * moves to log_path.1 and starts again. Returns the wait status, or -1 with errno set. */
int launch(char **command, const char *log_path, uint64_t max_log_bytes);

/* Ends this process the way that status says the program ended. */
int mirror_status(int status);

#endif
