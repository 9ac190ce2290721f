/* Stands in for the two functions of PyTorch's libc10 that the shim hooks, and counts the calls. */
#include "tests/programs/hosts/lib/c10.h"

_Atomic long c10_reports;

void c10_report_usage(uintptr_t address, int64_t bytes, size_t allocated, size_t reserved,
                      uint16_t device)
{
    c10_reports += address && bytes && allocated == 1 && reserved == 2 && device == C10_GPU(0);
}

void c10_report_failure(int64_t bytes, size_t allocated, size_t reserved, uint16_t device)
{
    c10_reports += bytes && allocated == 1 && reserved == 2 && device == C10_GPU(0);
}
