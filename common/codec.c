#include "common/codec.h"

#include <stdbool.h>
#include <string.h>

void vt_prefix_keep(struct vt_prefix *prefix, const uint8_t *records, size_t bytes)
{
    prefix->bytes = bytes < VT_PREFIX_BYTES ? bytes : VT_PREFIX_BYTES;
    memcpy(prefix->records, records + bytes - prefix->bytes, prefix->bytes);
}

static uint8_t *put_sized(uint8_t *out, const struct vt_event *event)
{
    size_t count = VT_MAX_FIELDS;
    while (count && !event->field[count - 1])
        count--;
    /* The fields alone always have a length of one byte. */
    uint8_t *fields = out + 1, *end = vt_put(fields, count);
    for (size_t i = 0; i < count; i++)
        end = vt_put(end, event->field[i]);
    size_t field_bytes = (size_t)(end - fields);
    *out = (uint8_t)field_bytes;
    if (!event->text)
        return end;

    size_t text_bytes = strnlen(event->text, VT_MAX_TEXT);
    uint8_t length[10];
    size_t length_bytes = (size_t)(vt_put(length, field_bytes + text_bytes) - length);
    memmove(out + length_bytes, fields, field_bytes);
    memcpy(out, length, length_bytes);
    return mempcpy(out + length_bytes + field_bytes, event->text, text_bytes);
}

size_t vt_encode(struct vt_deltas *deltas, const struct vt_event *event, uint8_t *out)
{
    uint8_t *end = out;
    *end++ = (uint8_t)event->kind;
    switch (event->kind) {
    case VT_TENSOR:
    case VT_TENSOR_FREE:
        return vt_encode_tensor(deltas, event, out);
    case VT_TIME:
        end = vt_put_delta(end, &deltas->time_us, event->time_us);
        break;
    default:
        end = put_sized(end, event);
    }
    return (size_t)(end - out);
}

static inline bool get_sized(struct vt_decoder *decoder, const uint8_t **record,
                             struct vt_event *event)
{
    const uint8_t *next = *record;
    uint64_t length, count;
    if (!vt_get(&next, decoder->end, &length) || length > (uint64_t)(decoder->end - next))
        return false;
    const uint8_t *end = *record = next + length;
    if (!vt_get(&next, end, &count))
        return false;
    for (uint64_t i = 0, value; i < count; i++) {
        if (!vt_get(&next, end, &value))
            return false;
        if (i < VT_MAX_FIELDS)
            event->field[i] = value;
    }
    size_t text_bytes = end - next < VT_MAX_TEXT ? (size_t)(end - next) : VT_MAX_TEXT;
    if (text_bytes)
        memcpy(decoder->text, next, text_bytes);
    decoder->text[text_bytes] = '\0';
    event->text = decoder->text;
    return true;
}

void vt_decoder_start(struct vt_decoder *decoder, const uint8_t *records, size_t bytes)
{
    decoder->next = records;
    decoder->end = records + bytes;
    decoder->deltas = (struct vt_deltas){0};
}

enum vt_decoded vt_decode(struct vt_decoder *decoder, struct vt_event *event)
{
    const uint8_t *next = decoder->next, *end = decoder->end;
    if (next == end)
        return VT_DECODED_END;
    *event = (struct vt_event){.kind = *next++};
    bool whole;
    switch (event->kind) {
    case VT_TENSOR:
    case VT_TENSOR_FREE:
        return vt_decode_tensor(decoder, event) ? VT_DECODED_EVENT : VT_DECODED_GARBAGE;
    case VT_TIME:
        whole = vt_get_delta(&next, end, &decoder->deltas.time_us, &event->time_us);
        break;
    default:
        whole = event->kind >= VT_FIRST_SIZED && get_sized(decoder, &next, event);
    }
    decoder->next = next;
    return whole ? VT_DECODED_EVENT : VT_DECODED_GARBAGE;
}
