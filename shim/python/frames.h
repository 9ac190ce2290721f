/* The calling thread's Python stack, read straight from memory.
 *
 * Taking the GIL here could deadlock, and is not needed: a thread's frames cannot change while it
 * sits in our hook, and they keep their code objects and names alive. */
#ifndef VT_PYTHON_FRAMES_H
#define VT_PYTHON_FRAMES_H

#include "shim/guard.h"
#include "shim/stack/frame.h"

/* Both return NULL when there is none. */
const void *vt_python_top_frame(void);
const void *vt_python_caller(const void *frame);

/* Folds in enough of a frame's content that a code object at a reused address hashes anew. */
uint64_t vt_python_frame_hash(uint64_t hash, const void *frame);
/* Of the whole stack; 0 if there is none. */
uint64_t vt_python_stack_hash(void);
/* Quicker, since it reads no code object, but every stack's changes whenever the interpreter makes
 * new code. 0 if there is no stack, or if audit events do not come. */
uint64_t vt_python_address_hash(void);
/* Takes every audit event. */
void vt_python_notice_event(const char *event);

/* False for a frame that Python's own tracebacks leave out. */
bool vt_python_frame_describe(const void *frame, struct vt_frame_text *text);

/* Records the interpreter's version, and whether its stacks can be read. */
void vt_python_record_facts(struct vt_locked locked);

#endif
