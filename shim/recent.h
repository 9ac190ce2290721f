/* A cache of small numbers by hash, which takes no lock.
 *
 * Between two hooks an engine runs long enough to push our tables out of the processor's caches, so
 * a look-up costs by the pages that it touches. The few keys of a steady loop fit in these two. */
#ifndef VT_RECENT_H
#define VT_RECENT_H

#include <stdatomic.h>
#include <stdint.h>

#define VT_RECENT_SET_BITS 9
#define VT_RECENT_VALUE_BITS 20

/* Each word has the key's low bits above its value, so it cannot be torn from them. */
struct vt_recent {
    _Alignas(16) _Atomic uint64_t sets[1 << VT_RECENT_SET_BITS][2];
};

/* 0 if it is not there. */
static inline uint32_t vt_recent_find(const struct vt_recent *recent, uint64_t key)
{
    const _Atomic uint64_t *set = recent->sets[key >> (64 - VT_RECENT_SET_BITS)];
    for (int way = 0; way < 2; way++) {
        uint64_t value =
            atomic_load_explicit(&set[way], memory_order_relaxed) ^ key << VT_RECENT_VALUE_BITS;
        if (!(value >> VT_RECENT_VALUE_BITS))
            return (uint32_t)value;
    }
    return 0;
}

/* A value that is too large is left out. */
static inline void vt_recent_add(struct vt_recent *recent, uint64_t key, uint32_t value)
{
    _Atomic uint64_t *set = recent->sets[key >> (64 - VT_RECENT_SET_BITS)];
    if (value >> VT_RECENT_VALUE_BITS)
        return;
    uint64_t older = atomic_exchange_explicit(&set[0], key << VT_RECENT_VALUE_BITS | value,
                                              memory_order_relaxed);
    atomic_store_explicit(&set[1], older, memory_order_relaxed);
}

/* Writes only what is not clear already, or every fork would dirty the pages. */
static inline void vt_recent_clear(struct vt_recent *recent)
{
    for (int set = 0; set < 1 << VT_RECENT_SET_BITS; set++)
        for (int way = 0; way < 2; way++)
            if (atomic_load_explicit(&recent->sets[set][way], memory_order_relaxed))
                atomic_store_explicit(&recent->sets[set][way], 0, memory_order_relaxed);
}

#endif
