/* One call through a hook.
 *
 * The driver layer is the ledger. A runtime hook only records what the driver hooks beneath it did
 * not see, and a driver call made from inside another passes straight through, so a byte that
 * crosses several hooks, or another preloaded library, is counted once. */
#ifndef VT_CALL_H
#define VT_CALL_H

#include <stdbool.h>
#include <stdint.h>

#include "shim/guard.h"

/* Lookups can return several functions under one name: from dlsym, from cuGetProcAddress, or from
 * a library loaded again. Each needs a wrapper of its own. */
#define VT_WRAPPERS 3

enum vt_layer {
    VT_LAYER_LOOKUP,
    VT_LAYER_RUNTIME,
    VT_LAYER_DRIVER,
    VT_LAYER_KERNEL = VT_LAYER_DRIVER
};

struct vt_hook {
    const char *name;
    const char *base_name;
    int since;
    enum vt_layer layer;
    void *exported;
    void *wrappers[VT_WRAPPERS];
    void *_Atomic wrapped[VT_WRAPPERS];
    void *_Atomic displaced; /* what the export stands in front of */
};

extern struct vt_hook vt_hooks[];
extern const int vt_hook_count;

struct vt_measurement {
    bool started;
    int device;
    uint64_t used, tracked, activity;
};

struct vt_call {
    const struct vt_hook *hook;
    void *real;
    int result;
    unsigned allocations; /* how many this thread had seen at the start */
    struct vt_guard guard;
    uint64_t serial; /* see blocks.h */
    struct vt_measurement measurement;
    uint64_t use; /* see kernels.c */
    bool routine; /* known to take no memory */
    bool active;  /* counted in vt_call_activity */
};

/* An output argument, which only means something after success. */
#define VT_OUT(pointer) (call->result || !(pointer) ? 0 : (uint64_t)(uintptr_t) * (pointer))

/* The steps of a hook, in order. False means: only forward. The second and third surround work that
 * comes before the real call, and the last two the work after it. */
bool vt_call_begin(struct vt_call *call, const struct vt_hook *hook, void *real);
bool vt_call_enter(struct vt_call *call);
void vt_call_leave(struct vt_call *call);
void vt_call_forward(struct vt_call *call);
bool vt_call_resume(struct vt_call *call);
void vt_call_end(struct vt_call *call);

/* Stands for the driver calls that are under way, or not yet recorded, and those begun so far. */
uint64_t vt_call_activity(void);
/* After the real call: whether no other has overlapped it since `activity` was taken. */
bool vt_call_was_alone(uint64_t activity);

void vt_call_count_allocation(void);
/* Whether a hook beneath this one saw an allocation, or a failure. */
bool vt_call_saw_allocation(const struct vt_call *call);

bool vt_hook_is_per_thread(const struct vt_hook *hook);

/* The function that an export forwards to, for a call that returns to `caller`; or NULL. */
void *vt_hook_displaced(struct vt_hook *hook, const void *caller);

#endif
