#include "shim/writer/compressor.h"

#include <stdlib.h>
#include <string.h>

/* A steady engine's records repeat, and a thorough search of those is quick and pays. Searching
 * any others is slow, and finds little. */
#define THOROUGH_LEVEL 3
#define QUICK_LEVEL (-10)
#define REPETITIVE_RATIO 4
#define FRAMES_BETWEEN_SEARCHES 32 /* a quick one misses that a long step repeats */
#define START_UP_FRAMES 8          /* of definitions, which do not repeat and still compress well */

bool vt_compressor_start(struct vt_compressor *compressor, size_t most_bytes)
{
    compressor->bound = ZSTD_compressBound(most_bytes);
    if (!(compressor->frame = malloc(sizeof(struct vt_frame_header) + compressor->bound)) ||
        !(compressor->prefix = calloc(1, sizeof *compressor->prefix)) ||
        !(compressor->zstd = ZSTD_createCCtx()))
        return false;
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    return true;
}

const char *vt_compress(struct vt_compressor *compressor, struct vt_frame_header header,
                        bool starts_chunk, const uint8_t *records, size_t bytes)
{
    ZSTD_CCtx *zstd = compressor->zstd;
    bool thorough = compressor->repetitive || header.sequence < START_UP_FRAMES ||
                    header.sequence % FRAMES_BETWEEN_SEARCHES == 0;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, thorough ? THOROUGH_LEVEL : QUICK_LEVEL);
    if (thorough && !starts_chunk)
        ZSTD_CCtx_refPrefix(zstd, compressor->prefix->records, compressor->prefix->bytes);
    size_t result =
        ZSTD_compress2(zstd, compressor->frame + sizeof header, compressor->bound, records, bytes);
    if (ZSTD_isError(result))
        return ZSTD_getErrorName(result);
    compressor->repetitive = result * REPETITIVE_RATIO < bytes;
    header.bytes = (uint32_t)result;
    memcpy(compressor->frame, &header, sizeof header);
    compressor->frame_bytes = sizeof header + result;
    return NULL;
}
