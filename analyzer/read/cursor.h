/* Reads a trace's records in order: the first chunk, what is left of the ring, then the tail.
 * Damage costs the rest of its chunk; reading resumes at the next chunk's checkpoint. */
#ifndef VT_CURSOR_H
#define VT_CURSOR_H

#include <zstd.h>

#include "analyzer/read/trace.h"
#include "common/codec.h"

struct chunk {
    uint32_t number, first_sequence;
    uint64_t offset;
};

struct cursor {
    const struct trace *trace;
    struct chunk chunks[VT_MAX_SLOTS];
    uint32_t chunk_count, chunk;
    uint64_t offset;   /* of the next frame, or 0 before a chunk's first */
    uint32_t sequence; /* of the next frame */
    bool finished;
    bool in_tail;
    struct vt_decoder decoder;
    uint32_t read_bytes; /* of the next frame, which were read while it was the tail */
    uint8_t *records, *sealed;
    struct vt_prefix *prefix;
    ZSTD_DCtx *zstd;

    bool after_gap; /* set when records were skipped; the reader clears it */
    bool wrapped;   /* the ring dropped some records, by design */
    bool damaged;
    bool lost_end; /* the last records are unreadable */
};

void cursor_open(struct cursor *cursor, const struct trace *trace);
bool cursor_next(struct cursor *cursor, struct vt_event *event);
/* For a finished cursor whose trace has been loaded again: goes on from where it stopped. */
void cursor_resume(struct cursor *cursor);
/* For a record that decodes but makes no sense. */
void cursor_reject(struct cursor *cursor);
void cursor_close(struct cursor *cursor);

/* For a cursor that has just been opened: whether its frames, if full, hold more than `bytes`. */
bool cursor_may_exceed(const struct cursor *cursor, uint64_t bytes);
/* The size of a loaded trace's records once decompressed. Stops counting beyond `enough`. */
uint64_t cursor_measure(const struct trace *trace, uint64_t enough);

#endif
