#include "common/codec.h"

#include <stdlib.h>
#include <string.h>

#include "tests/unit/unit.h"

static struct vt_decoder decoder;

static uint64_t any_number(unsigned *seed)
{
    uint64_t bits = (uint64_t)rand_r(seed) << 33 ^ (uint64_t)rand_r(seed) << 2 ^ 3;
    return rand_r(seed) % 4 ? bits >> rand_r(seed) % 64 : 0;
}

static struct vt_event any_event(unsigned *seed)
{
    static const struct {
        enum vt_record kind;
        int fields;
    } shapes[] = {{VT_TENSOR, 4}, {VT_TENSOR_FREE, 1}, {VT_TIME, 1}, {VT_BLOCK, VT_MAX_FIELDS}};
    size_t shape = (size_t)rand_r(seed) % VT_COUNT(shapes);
    struct vt_event event = {.kind = shapes[shape].kind};
    for (int i = 0; i < shapes[shape].fields; i++)
        event.field[i] = any_number(seed);
    if (event.kind == VT_BLOCK)
        event.text = &"some text"[rand_r(seed) % 10];
    return event;
}

static void events_come_back_as_they_went_in(void **state)
{
    (void)state;
    enum { EVENTS = 5000 };
    static uint8_t records[EVENTS * 128];
    struct vt_deltas deltas = {0};
    size_t bytes = 0;
    unsigned writing = 1, reading = 1;
    for (int i = 0; i < EVENTS; i++) {
        struct vt_event event = any_event(&writing);
        bytes += vt_encode(&deltas, &event, records + bytes);
    }
    struct vt_event decoded;
    vt_decoder_start(&decoder, records, bytes);
    for (int i = 0; i < EVENTS; i++) {
        struct vt_event expected = any_event(&reading);
        assert_int_equal(vt_decode(&decoder, &decoded), VT_DECODED_EVENT);
        assert_int_equal(decoded.kind, expected.kind);
        assert_memory_equal(decoded.field, expected.field, sizeof expected.field);
        if (expected.text)
            assert_string_equal(decoded.text, expected.text);
    }
    assert_int_equal(vt_decode(&decoder, &decoded), VT_DECODED_END);
}

static void the_bytes_are_those_that_the_format_describes(void **state)
{
    (void)state;
    static const struct vt_event events[] = {
        {VT_TENSOR, .tensor = {.address = 64, .size = 300, .site = 5, .device = 1}},
        {VT_TENSOR_FREE, .tensor.address = 62},
        {VT_STRING, .id = 7, .text = "ab"},
    };
    static const uint8_t expected[] = {1,
                                       1,
                                       5,
                                       0x80,
                                       1,
                                       0xac,
                                       2,
                                       /* next */ 2,
                                       3,
                                       /* next */ 16,
                                       4,
                                       1,
                                       7,
                                       'a',
                                       'b'};
    uint8_t records[64];
    struct vt_deltas deltas = {0};
    size_t bytes = 0;
    for (size_t i = 0; i < VT_COUNT(events); i++)
        bytes += vt_encode(&deltas, &events[i], records + bytes);
    assert_int_equal(bytes, sizeof expected);
    assert_memory_equal(records, expected, bytes);
}

static void the_largest_record_fits_and_its_text_is_cut(void **state)
{
    (void)state;
    static char text[2 * VT_MAX_TEXT];
    uint8_t record[VT_MAX_RECORD_BYTES];
    struct vt_event event = {VT_BLOCK, .text = memset(text, 'x', sizeof text - 1)};
    memset(event.field, 0xff, sizeof event.field);
    vt_decoder_start(&decoder, record, vt_encode(&(struct vt_deltas){0}, &event, record));
    assert_int_equal(vt_decode(&decoder, &event), VT_DECODED_EVENT);
    assert_int_equal(strlen(event.text), VT_MAX_TEXT);
    assert_int_equal(event.field[VT_MAX_FIELDS - 1], UINT64_MAX);
}

static void a_cut_record_is_garbage(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 200; seed++) {
        uint8_t record[VT_MAX_RECORD_BYTES];
        struct vt_event event = any_event(&(unsigned){seed});
        size_t bytes = vt_encode(&(struct vt_deltas){0}, &event, record);
        while (--bytes) {
            uint8_t *exact =
                memcpy(malloc(bytes), record, bytes); /* so that overreads are caught */
            vt_decoder_start(&decoder, exact, bytes);
            assert_int_equal(vt_decode(&decoder, &event), VT_DECODED_GARBAGE);
            free(exact);
        }
    }
}

static void later_kinds_and_fields_are_skipped(void **state)
{
    (void)state;
    static const uint8_t records[] = {200, 12, 10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 'z', VT_TIME, 8};
    struct vt_event event;
    vt_decoder_start(&decoder, records, sizeof records);
    assert_int_equal(vt_decode(&decoder, &event), VT_DECODED_EVENT);
    assert_string_equal(event.text, "z");
    assert_int_equal(vt_decode(&decoder, &event), VT_DECODED_EVENT);
    assert_int_equal(event.time_us, 4);
}

static void an_unknown_kind_without_a_length_is_garbage(void **state)
{
    (void)state;
    static const uint8_t record[] = {VT_FIRST_SIZED - 1, 1, 0};
    vt_decoder_start(&decoder, record, sizeof record);
    assert_int_equal(vt_decode(&decoder, &(struct vt_event){0}), VT_DECODED_GARBAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_as_they_went_in),
        cmocka_unit_test(the_bytes_are_those_that_the_format_describes),
        cmocka_unit_test(the_largest_record_fits_and_its_text_is_cut),
        cmocka_unit_test(a_cut_record_is_garbage),
        cmocka_unit_test(later_kinds_and_fields_are_skipped),
        cmocka_unit_test(an_unknown_kind_without_a_length_is_garbage),
    };
    return cmocka_run_group_tests_name("codec", tests, NULL, NULL);
}
