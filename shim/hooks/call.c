#include "shim/hooks/call.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "shim/device/blocks.h"
#include "shim/modules.h"
#include "shim/symbols.h"

#define CACHED_CALLERS 8

/* The high half of `activity` counts calls begun, and the low half those not finished. */
#define ONE_BEGUN ((UINT64_C(1) << 32) + 1)

static _Atomic uint64_t activity;
static VT_THREAD_LOCAL bool in_driver;
static VT_THREAD_LOCAL unsigned allocations;

bool vt_call_begin(struct vt_call *call, const struct vt_hook *hook, void *real)
{
    /* Member by member: the compiler clears a whole struct with a slow string instruction. */
    call->hook = hook;
    call->real = real;
    call->result = 0;
    call->allocations = allocations;
    call->serial = vt_blocks_serial();
    call->measurement = (struct vt_measurement){0};
    call->use = 0;
    call->routine = call->active = false;
    /* Lookups are wrapped whatever the state: their results are used for the rest of the run. */
    return hook->layer == VT_LAYER_LOOKUP || (!in_driver && vt_may_enter());
}

bool vt_call_enter(struct vt_call *call)
{
    return call->hook->layer == VT_LAYER_LOOKUP || vt_enter(&call->guard);
}

void vt_call_leave(struct vt_call *call)
{
    if (call->hook->layer != VT_LAYER_LOOKUP)
        vt_leave(&call->guard);
}

void vt_call_forward(struct vt_call *call)
{
    if (call->hook->layer != VT_LAYER_DRIVER)
        return;
    in_driver = true;
    if ((call->active = !call->routine))
        activity += ONE_BEGUN;
}

bool vt_call_resume(struct vt_call *call)
{
    if (call->hook->layer == VT_LAYER_DRIVER)
        in_driver = false;
    return vt_call_enter(call);
}

uint64_t vt_call_activity(void)
{
    return activity;
}

bool vt_call_was_alone(uint64_t before)
{
    return (uint32_t)before == 0 && activity == before + ONE_BEGUN;
}

/* A call that never gets here, since tracing stopped or its thread did, only ends measuring. */
void vt_call_end(struct vt_call *call)
{
    if (call->active)
        activity--;
    vt_call_leave(call);
}

void vt_call_count_allocation(void)
{
    allocations++;
}

bool vt_call_saw_allocation(const struct vt_call *call)
{
    return allocations != call->allocations;
}

bool vt_hook_is_per_thread(const struct vt_hook *hook)
{
    return strstr(hook->name, "_ptsz") != NULL;
}

/* The answer depends on who calls, since a process may hold two runtimes. */
static void *displaced_in_runtime(const struct vt_hook *hook, const void *caller)
{
    static const char *const sonames[] = {"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0",
                                          "libcudart.so", NULL};
    static VT_THREAD_LOCAL struct {
        const void *caller;
        const struct vt_hook *hook;
        void *function;
    } cache[CACHED_CALLERS];
    static VT_THREAD_LOCAL unsigned next, unloaded;

    if (unloaded != vt_modules_unloaded) {
        unloaded = vt_modules_unloaded;
        memset(cache, 0, sizeof cache);
    }
    for (int i = 0; i < CACHED_CALLERS; i++)
        if (cache[i].caller == caller && cache[i].hook == hook && cache[i].function)
            return cache[i].function;
    unsigned slot = next++ % CACHED_CALLERS;
    cache[slot].caller = caller;
    cache[slot].hook = hook;
    return cache[slot].function = vt_symbol_displaced(hook->name, caller, "*libcudart*", sonames);
}

void *vt_hook_displaced(struct vt_hook *hook, const void *caller)
{
    static const char *const sonames[] = {"libcuda.so.1", "libcuda.so", NULL};
    void *function = hook->displaced;
    if (function)
        return function;
    int saved_errno = errno;
    if (hook->layer == VT_LAYER_RUNTIME)
        function = displaced_in_runtime(hook, caller);
    else
        hook->displaced = function = vt_symbol_displaced(hook->name, caller, "*libcuda.*", sonames);
    errno = saved_errno;
    return function;
}
