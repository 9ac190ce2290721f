/* The run's other traces: those that this process has not mapped. Nothing here takes a lock. */
#ifndef VT_RUN_H
#define VT_RUN_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether any process of this run has a trace. */
bool vt_run_has_trace(void);
/* If this process was traced before it called exec, closes that trace. */
void vt_run_mark_exec(void);
/* If that process has a trace in this run, notes in it that it was told to end. */
void vt_run_mark_dismissed(pid_t pid);

#endif
