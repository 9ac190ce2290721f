#ifndef VT_HOSTS_C10_H
#define VT_HOSTS_C10_H

#include <stddef.h>
#include <stdint.h>

#define C10_GPU_0 1

/* Calls whose arguments arrived intact: `allocated` must be 1, and `reserved` 2. */
extern _Atomic long c10_reports;

void c10_report_usage(
    uintptr_t address, int64_t bytes, size_t allocated, size_t reserved,
    uint16_t device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void c10_report_failure(int64_t bytes, size_t allocated, size_t reserved, uint16_t device) __asm__(
    "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

#endif
