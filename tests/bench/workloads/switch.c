/* Preloaded before the shim, this sends PyTorch's reports of tensors either to the shim or straight
 * to PyTorch's own function. Two processes differ by more than the shim adds, so only one process
 * that alternates can time it inside an engine. */
#include <dlfcn.h>
#include <stdbool.h>

#include "tests/programs/c10.h"

static c10_usage_function *target;

void bench_switch(bool to_shim)
{
    void *library = to_shim ? RTLD_NEXT : dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
    target = dlsym(library, C10_REPORT_USAGE);
}

void c10_report_usage(uintptr_t address, int64_t bytes, size_t allocated, size_t reserved,
                      uint16_t device)
{
    if (!target)
        bench_switch(true);
    target(address, bytes, allocated, reserved, device);
}
