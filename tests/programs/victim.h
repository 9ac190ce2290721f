/* What tests/programs/victim.c does, so that a test can work out what it must have left.
 *
 * Each thread allocates numbered tensors, and once it holds VICTIM_HELD, frees the oldest before
 * the next. It counts the calls that have returned in a shared file. */
#ifndef VT_VICTIM_H
#define VT_VICTIM_H

#include <stdint.h>

#define VICTIM_THREADS 4
#define VICTIM_HELD 2500

struct victim_progress {
    _Alignas(64) _Atomic uint64_t calls;
};

/* The size tells a tensor from any other at its address, and compresses badly. */
static inline uint64_t victim_size(unsigned thread, uint64_t number)
{
    return 1 + ((number * VICTIM_THREADS + thread + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 24);
}

static inline uint64_t victim_address(unsigned thread, uint64_t number)
{
    return (UINT64_C(1) + thread) << 40 | number % (UINT64_C(2) * VICTIM_HELD) * 7919 % 65536 << 9;
}

/* After that many calls, the thread holds the tensors from `freed` up to `allocated`. */
static inline uint64_t victim_freed(uint64_t calls)
{
    return calls > VICTIM_HELD ? (calls - VICTIM_HELD + 1) / 2 : 0;
}

static inline uint64_t victim_allocated(uint64_t calls)
{
    return calls - victim_freed(calls);
}

#endif
