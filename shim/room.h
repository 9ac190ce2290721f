/* Room on the stack for the shim's own work.
 *
 * Naming a stack, sealing a frame or starting NVML takes more than a small thread has, or than is
 * left at the end of a deep recursion. There, and on a stack of unknown size such as a coroutine's,
 * the work moves to a side stack. The program's own call never does. */
#ifndef VT_ROOM_H
#define VT_ROOM_H

#include <stddef.h>
#include <stdint.h>

#include "shim/guard.h"

/* The part of this thread's stack that has enough below it. Empty until the first need. */
struct vt_room {
    uintptr_t low, bytes;
};

extern VT_THREAD_LOCAL struct vt_room vt_room;

/* Each returns the top of a side stack, with signals blocked, or NULL to stay where we are. Only
 * the first is safe in a signal handler. */
void *vt_room_borrow(void);
void *vt_room_borrow_if_short(void);
void vt_room_give_back(void *top);

/* For work that cannot move. False if the stack's size is unknown. */
bool vt_room_is_under(size_t bytes);

static inline void *vt_room_find(void)
{
    bool ample = (uintptr_t)__builtin_frame_address(0) - vt_room.low < vt_room.bytes;
    return __builtin_expect(ample, true) ? NULL : vt_room_borrow_if_short();
}

#if defined(__x86_64__)
#define VT_SET_STACK_POINTER "mov %0, %%rsp"
#else
#define VT_SET_STACK_POINTER "mov sp, %0"
#endif

/* An array of variable length makes the compiler reach the function's variables by the frame
 * pointer, describe the frame to unwinders that way, and restore the stack pointer at the end of
 * the block. So all that is left to do is to set it. The statements must run to their end. */
#define VT_ON_STACK(top, ...)                                                                   \
    do {                                                                                        \
        void *side_top = (top);                                                                 \
        size_t anchor_bytes = 1;                                                                \
        __asm__("" : "+r"(anchor_bytes));                                                       \
        {                                                                                       \
            char anchor[anchor_bytes];                                                          \
            if (side_top)                                                                       \
                __asm__ volatile(VT_SET_STACK_POINTER ::"r"(side_top), "r"(anchor) : "memory"); \
            __VA_ARGS__;                                                                        \
        }                                                                                       \
        if (side_top)                                                                           \
            vt_room_give_back(side_top);                                                        \
    } while (0)

#define VT_WITH_ROOM(...) VT_ON_STACK(vt_room_find(), __VA_ARGS__)

#endif
