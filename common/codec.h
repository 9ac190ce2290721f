/* Turns events into records and back.
 *
 *   tensor       01 device site address* size
 *   tensor free  02 address*
 *   time         03 microseconds*
 *   all others   kind length count field... text
 *
 * Numbers are LEB128 varints. Starred ones are zigzag differences from the previous address or
 * time, and start from 0 in every frame. Trailing zero fields are left out. */
#ifndef VT_CODEC_H
#define VT_CODEC_H

#include "common/event.h"

#define VT_MAX_RECORD_BYTES (VT_MAX_TEXT + 16 + 10 * VT_MAX_FIELDS)

struct vt_deltas {
    uint64_t address;
    uint64_t time_us;
};

struct vt_decoder {
    const uint8_t *next;
    const uint8_t *end;
    struct vt_deltas deltas;
    char text[VT_MAX_TEXT + 1];
};

enum vt_decoded { VT_DECODED_EVENT, VT_DECODED_END, VT_DECODED_GARBAGE };

/* Writes at most VT_MAX_RECORD_BYTES, cutting a longer text, and returns how many. */
size_t vt_encode(struct vt_deltas *deltas, const struct vt_event *event, uint8_t *out);

void vt_decoder_start(struct vt_decoder *decoder, const uint8_t *records, size_t bytes);
/* The event's text lasts until the next call. */
enum vt_decoded vt_decode(struct vt_decoder *decoder, struct vt_event *event);

#endif
