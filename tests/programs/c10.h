/* How PyTorch's allocator reports a tensor, where a negative size is a free, and a failure. */
#ifndef VT_PROGRAMS_C10_H
#define VT_PROGRAMS_C10_H

#include <stddef.h>
#include <stdint.h>

#define C10_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define C10_REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
/* A byte for the type of device, and one for its index. */
#define C10_GPU(index) ((uint16_t)((index) << 8 | 1))

typedef void c10_usage_function(uintptr_t address, int64_t bytes, size_t allocated, size_t reserved,
                                uint16_t device);
typedef void c10_failure_function(int64_t bytes, size_t allocated, size_t reserved,
                                  uint16_t device);

c10_usage_function c10_report_usage __asm__(C10_REPORT_USAGE);
c10_failure_function c10_report_failure __asm__(C10_REPORT_FAILURE);

#endif
