#include "shim/guard.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "shim/process.h"

static VT_HOT_DATA pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static VT_HOT_DATA atomic_bool closed;
static VT_THREAD_LOCAL bool inside, started;

VT_HOT bool vt_may_enter(void)
{
    return !inside && !atomic_load_explicit(&closed, memory_order_relaxed);
}

bool vt_enter(struct vt_guard *guard)
{
    if (!vt_may_enter())
        return false;
    inside = true;
    guard->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    if (!started) /* another library's constructor may call CUDA before ours has run */
        vt_process_start();
    started = true;
    return true;
}

void vt_leave(const struct vt_guard *guard)
{
    inside = false;
    pthread_setcancelstate(guard->cancel_state, NULL);
    errno = guard->saved_errno;
}

VT_HOT bool vt_enter_briefly(void)
{
    return started && vt_may_enter() && (inside = true);
}

VT_HOT void vt_leave_briefly(void)
{
    inside = false;
}

VT_HOT struct vt_locked vt_lock(const struct vt_guard *guard)
{
    pthread_mutex_lock(&mutex);
    return (struct vt_locked){guard};
}

VT_HOT void vt_unlock(struct vt_locked locked)
{
    (void)locked;
    pthread_mutex_unlock(&mutex);
}

void vt_guard_close(void)
{
    atomic_store(&closed, true);
}

void vt_guard_after_fork(void)
{
    pthread_mutex_init(&mutex, NULL);
}
