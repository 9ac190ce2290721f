#include "common/codec.h"

#include <stdbool.h>
#include <string.h>

static uint8_t *put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static uint8_t *put_delta(uint8_t *out, uint64_t *previous, uint64_t value)
{
    uint64_t difference = value - *previous;
    *previous = value;
    return put(out, (difference << 1) ^ (0 - (difference >> 63)));
}

static uint8_t *put_sized(uint8_t *out, const struct vt_event *event)
{
    size_t count = VT_MAX_FIELDS;
    while (count && !event->field[count - 1])
        count--;
    uint8_t fields[1 + 10 * VT_MAX_FIELDS];
    uint8_t *end = put(fields, count);
    for (size_t i = 0; i < count; i++)
        end = put(end, event->field[i]);

    size_t field_bytes = (size_t)(end - fields);
    const char *text = event->text ? event->text : "";
    size_t text_bytes = strnlen(text, VT_MAX_TEXT);
    out = put(out, field_bytes + text_bytes);
    return mempcpy(mempcpy(out, fields, field_bytes), text, text_bytes);
}

size_t vt_encode(struct vt_deltas *deltas, const struct vt_event *event, uint8_t *out)
{
    uint8_t *end = out;
    *end++ = (uint8_t)event->kind;
    switch (event->kind) {
    case VT_TENSOR:
        end = put(end, event->tensor.device);
        end = put(end, event->tensor.site);
        end = put_delta(end, &deltas->address, event->tensor.address);
        end = put(end, event->tensor.size);
        break;
    case VT_TENSOR_FREE:
        end = put_delta(end, &deltas->address, event->tensor.address);
        break;
    case VT_TIME:
        end = put_delta(end, &deltas->time_us, event->time_us);
        break;
    default:
        end = put_sized(end, event);
    }
    return (size_t)(end - out);
}

static inline bool get(const uint8_t **next, const uint8_t *end, uint64_t *value)
{
    uint64_t result = 0;
    for (unsigned shift = 0; *next < end && shift < 64; shift += 7) {
        uint8_t byte = *(*next)++;
        result |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = result;
            return true;
        }
    }
    return false;
}

static bool get_delta(struct vt_decoder *decoder, uint64_t *previous, uint64_t *value)
{
    uint64_t zigzag;
    if (!get(&decoder->next, decoder->end, &zigzag))
        return false;
    *value = *previous += (zigzag >> 1) ^ (0 - (zigzag & 1));
    return true;
}

static bool get_sized(struct vt_decoder *decoder, struct vt_event *event)
{
    uint64_t length, count;
    if (!get(&decoder->next, decoder->end, &length) ||
        length > (uint64_t)(decoder->end - decoder->next))
        return false;
    const uint8_t *next = decoder->next;
    const uint8_t *end = decoder->next += length;
    if (!get(&next, end, &count))
        return false;
    for (uint64_t i = 0, value; i < count; i++) {
        if (!get(&next, end, &value))
            return false;
        if (i < VT_MAX_FIELDS)
            event->field[i] = value;
    }
    size_t text_bytes = end - next < VT_MAX_TEXT ? (size_t)(end - next) : VT_MAX_TEXT;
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
    if (decoder->next == decoder->end)
        return VT_DECODED_END;
    *event = (struct vt_event){.kind = *decoder->next++};
    struct vt_deltas *deltas = &decoder->deltas;
    bool whole;
    switch (event->kind) {
    case VT_TENSOR:
        whole = get(&decoder->next, decoder->end, &event->tensor.device) &&
                get(&decoder->next, decoder->end, &event->tensor.site) &&
                get_delta(decoder, &deltas->address, &event->tensor.address) &&
                get(&decoder->next, decoder->end, &event->tensor.size);
        break;
    case VT_TENSOR_FREE:
        whole = get_delta(decoder, &deltas->address, &event->tensor.address);
        break;
    case VT_TIME:
        whole = get_delta(decoder, &deltas->time_us, &event->time_us);
        break;
    default:
        whole = event->kind >= VT_FIRST_SIZED && get_sized(decoder, event);
    }
    return whole ? VT_DECODED_EVENT : VT_DECODED_GARBAGE;
}
