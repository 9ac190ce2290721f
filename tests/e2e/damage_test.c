/* A trace that is cut or damaged gives its readable part and a warning. What is readable is worked
 * out here from the layout. `make test-endurance` tries every length and byte, and this a sample.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "analyzer/diagnose/diagnose.h"
#include "common/codec.h"
#include "tests/support/harness.h"

#define MOST_FRAMES 256

struct frame {
    struct vt_frame_header header;
    struct vt_prefix prefix;
    size_t start, end;
    uint64_t events;
};

static struct {
    int fd;
    uint8_t bytes[1 << 20];
    size_t size;
    struct vt_header header;
    struct frame frames[MOST_FRAMES];
    size_t frame_count;
} file;

static size_t stride(size_t sample)
{
    return getenv("THOROUGH") ? 1 : sample;
}

static uint64_t count_events(const uint8_t *records, size_t bytes)
{
    static struct vt_decoder decoder;
    uint64_t events = 0;
    vt_decoder_start(&decoder, records, bytes);
    for (struct vt_event event; vt_decode(&decoder, &event) == VT_DECODED_EVENT;)
        events += event.kind == VT_TENSOR || event.kind == VT_TENSOR_FREE || event.kind == VT_BLOCK;
    return events;
}

static uint8_t unsealed[VT_MAX_TAIL_BYTES];

static size_t unseal(const struct frame *frame)
{
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    ZSTD_DCtx_refPrefix(zstd, frame->prefix.records, frame->prefix.bytes);
    size_t bytes =
        ZSTD_decompressDCtx(zstd, unsealed, sizeof unsealed,
                            file.bytes + frame->start + sizeof frame->header, frame->header.bytes);
    ZSTD_freeDCtx(zstd);
    return bytes;
}

static void list_frames(size_t start)
{
    size_t bytes = 0; /* a chunk's first frame stands alone */
    for (size_t first = file.frame_count; start + sizeof(struct vt_frame_header) < file.size;) {
        struct frame *frame = &file.frames[file.frame_count];
        memcpy(&frame->header, file.bytes + start, sizeof frame->header);
        if (frame->header.magic != VT_FRAME_MAGIC ||
            frame->header.chunk != file.frames[first].header.chunk)
            break;
        frame->start = start;
        vt_prefix_keep(&frame->prefix, unsealed, bytes);
        bytes = unseal(frame);
        assert_false(ZSTD_isError(bytes));
        frame->events = count_events(unsealed, bytes);
        frame->end = start += sizeof frame->header + frame->header.bytes;
        assert_true(++file.frame_count < MOST_FRAMES);
    }
}

struct reading {
    bool refused, warned, has_outcome;
    uint64_t events, weights;
};

static struct reading read_report(void)
{
    struct discovery found;
    struct report report;
    if (discover(&found, (const char *[]){"trace.vrt"}, 1) || diagnose(&found, 0, &report))
        return (struct reading){.refused = true};
    return (struct reading){
        false, report.warnings.count == 1, report.verdict.outcome != VT_OUTCOME_UNKNOWN,
        report.events,
        report.devices.count ? report.devices.items[0].accounts[VT_STAGE_WEIGHTS] : 0};
}

static struct reading read_again(void)
{
    arena_use_scratch(true);
    struct reading reading = read_report();
    arena_clear_scratch();
    arena_use_scratch(false);
    return reading;
}

static struct reading make_trace(const char *words)
{
    sh_ok("VRAMTRACE_MAX_MB=1 $TRACE $GPU script13 weights=100 alloc=2 %s; "
          "mv vramtrace-runs/*/*.vrt trace.vrt",
          words);
    file.fd = open("trace.vrt", O_RDWR);
    file.size = (size_t)read(file.fd, file.bytes, sizeof file.bytes);
    memcpy(&file.header, file.bytes, sizeof file.header);
    file.frame_count = 0;
    for (size_t slot = 0; slot < file.header.slots; slot++)
        list_frames(VT_HEADER_BYTES + file.header.tail_bytes + slot * file.header.slot_bytes);
    struct reading whole = read_report(); /* and what the analyzer caches is in the lasting arena */
    assert_false(whole.refused || whole.warned);
    assert_int_equal(whole.weights, 100 * MIB);
    return whole;
}

static uint64_t events_in_frames_before(size_t offset)
{
    uint64_t events = 0;
    for (size_t i = 0; i < file.frame_count && file.frames[i].end <= offset; i++)
        events += file.frames[i].events;
    return events;
}

static struct reading cut_to(size_t length)
{
    assert_int_equal(ftruncate(file.fd, (off_t)length), 0);
    struct reading reading = read_again();
    assert_int_equal(reading.refused, length <= VT_HEADER_BYTES);
    assert_true(reading.refused || reading.warned);
    return reading;
}

static struct reading read_with_damage(size_t offset)
{
    uint8_t wrong = file.bytes[offset] ^ (uint8_t)(1 << offset % 8);
    assert_int_equal(pwrite(file.fd, &wrong, 1, (off_t)offset), 1);
    struct reading reading = read_again();
    assert_int_equal(pwrite(file.fd, file.bytes + offset, 1, (off_t)offset), 1);
    assert_false(reading.refused);
    return reading;
}

static void a_cut_tail_gives_each_whole_record(void **state)
{
    (void)state;
    make_trace("churn=100");
    assert_int_equal(file.frame_count, 0);
    size_t end = VT_HEADER_BYTES + (uint32_t)file.header.tail_state;
    for (size_t length = file.size - 1; length < file.size; length -= stride(23)) {
        struct reading reading = cut_to(length);
        if (reading.refused)
            continue;
        assert_int_equal(reading.events,
                         count_events(file.bytes + VT_HEADER_BYTES,
                                      (length < end ? length : end) - VT_HEADER_BYTES));
        assert_int_equal(reading.has_outcome, length >= end);
    }
}

static void a_cut_chunk_gives_each_whole_frame(void **state)
{
    (void)state;
    make_trace("churn=3000");
    assert_true(file.frame_count >= 2);
    for (size_t length = file.size - 1; length < file.size; length -= stride(97)) {
        struct reading reading = cut_to(length);
        assert_int_equal(reading.events, events_in_frames_before(length));
        assert_false(reading.has_outcome);
    }
}

/* A few bits of a zstd frame mean nothing; its checksum shows that the records are unchanged. */
static bool is_harmless(const struct frame *frame, size_t offset)
{
    size_t data = frame->start + sizeof frame->header;
    file.bytes[offset] ^= (uint8_t)(1 << offset % 8);
    size_t bytes = unseal(frame);
    file.bytes[offset] ^= (uint8_t)(1 << offset % 8);
    return offset >= data && !ZSTD_isError(bytes);
}

static void damage_to_any_byte_of_a_frame_is_noticed(void **state)
{
    (void)state;
    struct reading whole = make_trace("churn=3000");
    for (const struct frame *frame = file.frames; frame < file.frames + file.frame_count; frame++) {
        for (size_t offset = frame->start; offset < frame->end;
             offset += offset < frame->start + sizeof frame->header ? 1 : stride(97)) {
            struct reading reading = read_with_damage(offset);
            if (is_harmless(frame, offset))
                assert_int_equal(reading.events, whole.events);
            else if (!reading.warned || reading.events != events_in_frames_before(offset))
                fail_msg("byte %zu of frame %u: %llu events, %s", offset - frame->start,
                         frame->header.sequence, (unsigned long long)reading.events,
                         reading.warned ? "a warning" : "no warning");
        }
    }
}

/* Each byte of each frame's header, and one of its data. */
static void a_wrapped_trace_recovers_at_the_next_checkpoint(void **state)
{
    (void)state;
    struct reading whole = make_trace("churn=250000");
    uint32_t newest = 0;
    for (size_t i = 0; i < file.frame_count; i++)
        newest = file.frames[i].header.chunk > newest ? file.frames[i].header.chunk : newest;
    assert_true(newest > file.header.slots);
    size_t places = sizeof(struct vt_frame_header) + 1;
    for (size_t i = 0; i < file.frame_count * places; i += stride(41)) {
        const struct frame *frame = &file.frames[i / places];
        size_t offset = i % places ? frame->start + i % places - 1 : frame->end - 1;
        struct reading reading = read_with_damage(offset);
        bool is_exact = reading.events == whole.events && reading.has_outcome;
        if (!reading.warned || reading.weights != whole.weights ||
            (frame->header.chunk != newest && !is_exact))
            fail_msg("byte %zu of frame %u, in chunk %u of %u: %llu events, %s",
                     offset - frame->start, frame->header.sequence, frame->header.chunk, newest,
                     (unsigned long long)reading.events,
                     reading.warned ? "a warning" : "no warning");
    }
    for (size_t i = file.frame_count; i--;)
        if (i % stride(5) == 0 && i > 0)
            assert_int_equal(cut_to(file.frames[i].end - 1).weights, whole.weights);
}

/* No checksum covers the number. This one makes the next chunk seem to follow its frame. */
static void a_wrong_sequence_number_does_not_hide_a_gap(void **state)
{
    (void)state;
    struct reading whole = make_trace("churn=80000");
    const struct frame *first = file.frames, *next;
    while (first->header.chunk != 1)
        assert_true(++first < file.frames + file.frame_count);
    for (next = first; next->header.chunk != 2;)
        assert_true(++next < file.frames + file.frame_count);
    struct vt_frame_header wrong = first->header;
    wrong.sequence = next->header.sequence - 1;
    assert_int_equal(pwrite(file.fd, &wrong, sizeof wrong, (off_t)first->start), sizeof wrong);
    struct reading reading = read_again();
    assert_true(reading.warned);
    assert_int_equal(reading.events, whole.events);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_cut_tail_gives_each_whole_record),
        TEST(a_cut_chunk_gives_each_whole_frame),
        TEST(damage_to_any_byte_of_a_frame_is_noticed),
        TEST(a_wrapped_trace_recovers_at_the_next_checkpoint),
        TEST(a_wrong_sequence_number_does_not_hide_a_gap),
    };
    return cmocka_run_group_tests_name("damage", tests, NULL, NULL);
}
