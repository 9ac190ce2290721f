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
#include "common/varint.h"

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

/* The end of the previous frame's records. */
struct vt_prefix {
    size_t bytes;
    uint8_t records[VT_PREFIX_BYTES];
};

void vt_prefix_keep(struct vt_prefix *prefix, const uint8_t *records, size_t bytes);

enum vt_decoded { VT_DECODED_EVENT, VT_DECODED_END, VT_DECODED_GARBAGE };

/* Writes at most VT_MAX_RECORD_BYTES, cutting a longer text, and returns how many. */
size_t vt_encode(struct vt_deltas *deltas, const struct vt_event *event, uint8_t *out);

/* The same, for a tensor or its free. */
__attribute__((always_inline)) static inline size_t
vt_encode_tensor(struct vt_deltas *deltas, const struct vt_event *event, uint8_t *out)
{
    const struct vt_tensor *tensor = &event->tensor;
    bool is_free = event->kind == VT_TENSOR_FREE;
    uint8_t *end = out;
    *end++ = (uint8_t)event->kind;
    if (!is_free)
        end = vt_put(vt_put(end, tensor->device), tensor->site);
    end = vt_put_delta(end, &deltas->address, tensor->address);
    return (size_t)((is_free ? end : vt_put(end, tensor->size)) - out);
}

void vt_decoder_start(struct vt_decoder *decoder, const uint8_t *records, size_t bytes);
/* The event's text lasts until the next call. */
enum vt_decoded vt_decode(struct vt_decoder *decoder, struct vt_event *event);

static inline bool vt_decoder_is_at_tensor(const struct vt_decoder *decoder)
{
    return decoder->next != decoder->end &&
           (*decoder->next == VT_TENSOR || *decoder->next == VT_TENSOR_FREE);
}

/* For a decoder that is at a tensor or its free. Sets only the members that these have, and returns
 * false for garbage. */
__attribute__((always_inline)) static inline bool vt_decode_tensor(struct vt_decoder *decoder,
                                                                   struct vt_event *event)
{
    const uint8_t *next = decoder->next, *end = decoder->end;
    uint64_t *address = &decoder->deltas.address;
    struct vt_tensor *tensor = &event->tensor;
    event->kind = *next++;
    bool whole = event->kind == VT_TENSOR_FREE
                     ? vt_get_delta(&next, end, address, &tensor->address)
                     : vt_get(&next, end, &tensor->device) && vt_get(&next, end, &tensor->site) &&
                           vt_get_delta(&next, end, address, &tensor->address) &&
                           vt_get(&next, end, &tensor->size);
    decoder->next = next;
    return whole;
}

#endif
