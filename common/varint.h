/* LEB128 numbers, and zigzag differences written as such. */
#ifndef VT_VARINT_H
#define VT_VARINT_H

#include <stdbool.h>
#include <stdint.h>

static inline uint8_t *vt_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint8_t *vt_put_delta(uint8_t *out, uint64_t *previous, uint64_t value)
{
    uint64_t difference = value - *previous;
    *previous = value;
    return vt_put(out, (difference << 1) ^ (0 - (difference >> 63)));
}

__attribute__((always_inline)) static inline bool vt_get(const uint8_t **next, const uint8_t *end,
                                                         uint64_t *value)
{
    uint64_t result = 0;
#pragma GCC unroll 10 /* each length gets a branch of its own to predict */
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (*next == end)
            return false;
        uint8_t byte = *(*next)++;
        result |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = result;
            return true;
        }
    }
    return false;
}

__attribute__((always_inline)) static inline bool
vt_get_delta(const uint8_t **next, const uint8_t *end, uint64_t *previous, uint64_t *value)
{
    uint64_t zigzag;
    if (!vt_get(next, end, &zigzag))
        return false;
    *value = *previous += (zigzag >> 1) ^ (0 - (zigzag & 1));
    return true;
}

#endif
