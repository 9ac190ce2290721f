/* Gives each distinct string, frame, node and site its id. Ids last as long as the process, so the
 * memory for them is bounded: once it is spent, these return 0 for anything new. */
#ifndef VT_INTERN_H
#define VT_INTERN_H

#include <stdint.h>

#include "shim/guard.h"
#include "shim/stack/frame.h"

/* Who is asking. Each later one can still get ids when the one before cannot. */
enum vt_need { VT_FOR_ALLOCATION, VT_FOR_FAILURE, VT_FOR_MARK };

uint32_t vt_intern_string(struct vt_locked locked, enum vt_need need, const char *text);
uint32_t vt_intern_frame(struct vt_locked locked, enum vt_need need,
                         const struct vt_frame_text *text);
uint32_t vt_intern_node(struct vt_locked locked, enum vt_need need, uint32_t parent,
                        uint32_t frame);
uint32_t vt_intern_site(struct vt_locked locked, enum vt_need need, uint32_t python,
                        uint32_t native);

void vt_intern_after_fork(void);

#endif
