/* The marks of include/vramtrace/vramtrace.h. In a trace they are the outermost frames of the
 * native stack, so rules tag them like any other. */
#ifndef VT_MARKS_H
#define VT_MARKS_H

#include <stdint.h>

#define VT_MARK_MODULE "<mark>"

/* Unknown where there is no mark. */
struct vt_marks {
    uint8_t stage, phase;
};

/* The calling thread's. */
struct vt_marks vt_marks_now(void);

#endif
