#include "shim/stack/unwind.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <unwind.h>

#include "shim/hooks/symbols.h"
#include "shim/writer/journal.h"

typedef int backtrace_function(void **addresses, int capacity);

static _Atomic(backtrace_function *) chosen;
static atomic_int unwinding, forking;

struct collection {
    void **addresses;
    int count, capacity;
};

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *argument)
{
    struct collection *collection = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (!address || collection->count == collection->capacity)
        return _URC_END_OF_STACK;
    collection->addresses[collection->count++] = (void *)address;
    return _URC_NO_REASON;
}

static int compiler_backtrace(void **addresses, int capacity)
{
    struct collection collection = {addresses, 0, capacity};
    _Unwind_Backtrace(collect, &collection);
    return collection.count;
}

static backtrace_function *choose(const struct vt_guard *guard)
{
    /* In the global scope libunwind's _Unwind_* exports would take over the host's exceptions. */
    void *library = vt_library_open("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    void *function = library ? vt_symbol_in(library, "unw_backtrace") : NULL;
    if (function)
        return (backtrace_function *)function;
    vt_journal_blind_spot(guard, "libunwind.so.8 was not found, so native stacks came from the "
                                 "compiler's slower unwinder.");
    return compiler_backtrace;
}

int vt_unwind(const struct vt_guard *guard, void **addresses, int capacity)
{
    if (!atomic_load(&chosen))
        atomic_store(&chosen, choose(guard));
    atomic_fetch_add(&unwinding, 1);
    int count = (atomic_load(&forking) ? compiler_backtrace : chosen)(addresses, capacity);
    atomic_fetch_sub(&unwinding, 1);
    return count > 0 ? count : 0;
}

/* libunwind holds the loader's list lock at times, and a child that inherits that lock hangs in its
 * next dlopen. So a fork waits for unwinds in progress, though never for long. */
void vt_unwind_before_fork(void)
{
    atomic_fetch_add(&forking, 1);
    for (int i = 0; i < 1000 && atomic_load(&unwinding); i++)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

void vt_unwind_after_fork(bool in_child)
{
    if (!in_child) {
        atomic_fetch_sub(&forking, 1);
        return;
    }
    /* The host's own threads may have held that lock; the compiler's unwinder does not need it. */
    atomic_store(&chosen, compiler_backtrace);
    atomic_store(&unwinding, 0);
    atomic_store(&forking, 0);
}
