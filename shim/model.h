/* Keeps a survey of the model's files in the trace, so that a report needs neither the files nor
 * their machine. None of these makes a trace, and all are called without the lock. */
#ifndef VT_SHIM_MODEL_H
#define VT_SHIM_MODEL_H

#include "shim/guard.h"

/* For the model that the engine itself names. Only the first call counts. */
void vt_model_record(const struct vt_guard *guard, const char *name_or_path);

/* These note files that may be a model's. They are read only once the process uses CUDA. */
void vt_model_notice_file(const struct vt_guard *guard, const char *path);
void vt_model_notice_arguments(const struct vt_guard *guard, char *const *arguments);
void vt_model_on_context(const struct vt_guard *guard);
/* llama.cpp has its file open at the first allocation, however it came by it. */
void vt_model_on_allocation(const struct vt_guard *guard);

void vt_model_after_fork(void);

#endif
