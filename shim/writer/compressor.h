/* Turns records into a frame of the trace, searching them as thoroughly as has paid lately. */
#ifndef VT_COMPRESSOR_H
#define VT_COMPRESSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zstd.h>

#include "common/codec.h"
#include "vramtrace/format.h"

struct vt_compressor {
    ZSTD_CCtx *zstd;          /* NULL until it is started */
    struct vt_prefix *prefix; /* its owner keeps there what has reached the file */
    bool repetitive;          /* the last frame */
    char *frame;              /* the last one, with its header */
    size_t frame_bytes, bound;
};

/* For records of up to `most_bytes` a frame. False if there is no memory. */
bool vt_compressor_start(struct vt_compressor *compressor, size_t most_bytes);

/* Fills `frame`, and the size in its header. Returns what went wrong, or NULL. */
const char *vt_compress(struct vt_compressor *compressor, struct vt_frame_header header,
                        bool starts_chunk, const uint8_t *records, size_t bytes);

#endif
