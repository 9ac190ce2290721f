/* The two lines that the shim prints when memory runs out. */
#ifndef VT_NOTICE_H
#define VT_NOTICE_H

#include "common/vocabulary.h"
#include "shim/guard.h"

struct vt_notice {
    enum vt_outcome outcome; /* oom or refused */
    enum vt_stage stage;
    unsigned device; /* the process's own ordinal */
    unsigned shown_index;
    uint64_t total_bytes; /* 0 if unknown */
    uint64_t used_bytes;
    bool from_exception; /* which may only be the echo of a failure that was already announced */
};

/* Prints the notice unless it would repeat an earlier one. */
void vt_notice_print(struct vt_locked locked, const struct vt_notice *notice);
void vt_notice_after_fork(void);

#endif
