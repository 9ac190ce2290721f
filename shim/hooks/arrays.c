/* An array's layout is the driver's secret, so it counts as its elements; the driver's padding
 * shows as untracked. */
#include "shim/hooks/handlers.h"

/* 0 for the block-compressed and video formats, which no inference engine uses. */
static uint64_t channel_bytes(int format)
{
    switch (format) {
    case 0x01: /* unsigned and signed 8-bit */
    case 0x08:
        return 1;
    case 0x02: /* 16-bit, and half */
    case 0x09:
    case 0x10:
        return 2;
    case 0x03: /* 32-bit, and float */
    case 0x0a:
    case 0x20:
        return 4;
    default:
        return 0;
    }
}

static uint64_t extent(size_t full, unsigned level)
{
    return full >> level ? full >> level : 1;
}

void vt_after_array(struct vt_call *call, uint64_t array, const struct cu_array_3d *shape,
                    unsigned levels)
{
    /* Sparse and deferred arrays are backed later, by cuMemCreate's memory. */
    if (!shape || shape->flags & (CU_ARRAY_SPARSE | CU_ARRAY_DEFERRED))
        return;
    bool layered = shape->flags & (CU_ARRAY_LAYERED | CU_ARRAY_CUBEMAP);
    size_t longest = shape->width | shape->height | (layered ? 0 : shape->depth);
    uint64_t elements = 0;
    for (unsigned level = 0; level == 0 || (level < levels && level < 64 && longest >> level);
         level++)
        elements += extent(shape->width, level) * extent(shape->height, level) *
                    extent(shape->depth, layered ? 0 : level);
    struct vt_block block = {.kind = VT_BLOCK_ARRAY,
                             .size = elements * shape->channels * channel_bytes(shape->format)};
    vt_record_result(call, (struct vt_key){VT_BLOCK_ARRAY, array}, block, -1);
}

void vt_after_array_2d(struct vt_call *call, uint64_t array, const struct cu_array_2d *shape)
{
    if (shape)
        vt_after_array(call, array,
                       &(struct cu_array_3d){shape->width, shape->height, 0, shape->format,
                                             shape->channels, 0},
                       1);
}
