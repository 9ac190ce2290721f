/* Writes a packed trace into memory: one chunk of any length, so that it has no holes. */
#ifndef VT_PACK_WRITER_H
#define VT_PACK_WRITER_H

#include <zstd.h>

#include "common/codec.h"

struct writer {
    uint8_t *contents; /* the caller frees it */
    size_t bytes, room;
    uint32_t used, sequence; /* of the tail */
    struct vt_deltas deltas;
    ZSTD_CCtx *zstd;
};

void writer_start(struct writer *writer);
void writer_add(struct writer *writer, const struct vt_event *event);
/* The size of the frames so far, which a zip will not shrink. */
size_t writer_sealed_bytes(const struct writer *writer);
/* Takes `header` for all but the layout. */
void writer_finish(struct writer *writer, struct vt_header header);

#endif
