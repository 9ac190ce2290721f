/* How PyTorch's allocator reports a tensor: a negative size is a free. */
#ifndef VT_BENCH_C10_H
#define VT_BENCH_C10_H

#include <stddef.h>
#include <stdint.h>

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define FIRST_GPU 1 /* a byte for the type of device, and one for its index */

typedef void usage_function(void *address, int64_t size, size_t allocated, size_t reserved,
                            uint16_t device);

#endif
