/* The tensors inside PyTorch's segments. Its allocator reports each one to the profiler, running or
 * not, through two functions that libc10_cuda imports from libc10; their mangled names have not
 * changed since PyTorch 2.1. They run under the allocator's mutex, usually without the GIL. */
#include <errno.h>
#include <stdatomic.h>

#include "shim/device/cuda_api.h"
#include "shim/device/failures.h"
#include "shim/room.h"
#include "shim/stack/sites.h"
#include "shim/symbols.h"
#include "shim/writer/journal.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define DEVICE_TYPE_CUDA 1
#define MOST_SEARCHES 256

struct c10_device {
    int8_t type;
    int8_t index;
};

typedef void usage_function(void *address, int64_t size, size_t allocated, size_t reserved,
                            struct c10_device device);
typedef void failure_function(int64_t size, size_t allocated, size_t reserved,
                              struct c10_device device);

VT_EXPORT usage_function report_usage __asm__(REPORT_USAGE);
VT_EXPORT failure_function report_failure __asm__(REPORT_FAILURE);

static void *displaced(void *_Atomic *cache, const char *name, const void *caller)
{
    static const char *const sonames[] = {"libc10.so", NULL};
    static atomic_int searches; /* one that fails reads the disk, so it cannot be made per tensor */
    if (!*cache && searches < MOST_SEARCHES) {
        searches++;
        int saved_errno = errno;
        *cache = vt_symbol_displaced(name, caller, "*libc10*", sonames);
        errno = saved_errno;
    }
    return *cache;
}

static bool is_traced(struct c10_device device)
{
    return device.type == DEVICE_TYPE_CUDA && device.index >= 0 && device.index < VT_MAX_DEVICES;
}

static void record_tensor(const struct vt_guard *guard, void *address, int64_t size,
                          struct c10_device device)
{
    struct vt_event event = {VT_TENSOR_FREE, .tensor.address = (uintptr_t)address};
    if (size > 0) {
        event.kind = VT_TENSOR;
        event.tensor.size = (uint64_t)size;
        event.tensor.device = (uint8_t)device.index;
        event.tensor.site = vt_site_remembered(guard, guard);
    }
    struct vt_locked locked = vt_lock(guard);
    vt_journal_record(locked, &event);
    vt_unlock(locked);
}

void report_usage(void *address, int64_t size, size_t allocated, size_t reserved,
                  struct c10_device device)
{
    static void *_Atomic cache;
    struct vt_guard guard;
    if (address && size && is_traced(device) && vt_enter(&guard)) {
        VT_WITH_ROOM(record_tensor(&guard, address, size, device));
        vt_leave(&guard);
    }
    usage_function *real = displaced(&cache, REPORT_USAGE, __builtin_return_address(0));
    if (real)
        real(address, size, allocated, reserved, device);
}

void report_failure(int64_t size, size_t allocated, size_t reserved, struct c10_device device)
{
    static void *_Atomic cache;
    struct vt_guard guard;
    if (is_traced(device) && vt_enter(&guard)) {
        struct vt_failure failure = {.kind = VT_BLOCK_DEVICE,
                                     .device = (uint8_t)device.index,
                                     .size = (uint64_t)size,
                                     .flags = VT_FINAL,
                                     .code = CU_OUT_OF_MEMORY};
        VT_WITH_ROOM(vt_failures_allocation(&guard, failure, "PyTorch's allocator"));
        vt_leave(&guard);
    }
    failure_function *real = displaced(&cache, REPORT_FAILURE, __builtin_return_address(0));
    if (real)
        real(size, allocated, reserved, device);
}
