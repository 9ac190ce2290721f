#include "common/map.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

struct entry {
    uint64_t key, value;
};

static void it_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 700, SPACING = 2 << 20 }; /* keys are mostly aligned addresses */
    uint64_t values[KEYS] = {0};
    struct vt_map map = VT_MAP_OF(struct entry);
    unsigned seed = 1;
    size_t count = 0;
    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t index = (uint64_t)rand_r(&seed) % KEYS, key = (index + 1) * SPACING;
        struct entry *entry = vt_map_find(&map, key);
        assert_int_equal(entry ? entry->value : 0, values[index]);
        if (entry && rand_r(&seed) % 2) {
            struct entry taken = {0};
            assert_true(vt_map_take(&map, key, &taken, sizeof taken));
            assert_int_equal(taken.value, values[index]);
            assert_false(vt_map_take(&map, key, &taken, sizeof taken));
            values[index] = 0;
            count--;
        } else {
            count += !entry;
            entry = vt_map_insert(&map, key);
            assert_int_equal(entry->value, values[index]);
            entry->value = values[index] = step;
        }
        assert_int_equal(map.count, count);
    }
    const struct entry *each;
    VT_MAP_EACH (&map, each) {
        assert_int_equal(each->value, values[each->key / SPACING - 1]);
        vt_map_remove(&map, each->key);
        count--;
    }
    assert_int_equal(count, 0);
    assert_int_equal(map.count, 0);
    vt_map_clear(&map);
}

static void key_zero_is_never_stored(void **state)
{
    (void)state;
    struct vt_map map = VT_MAP_OF(struct entry);
    assert_non_null(vt_map_insert(&map, 1));
    assert_null(vt_map_insert(&map, 0));
    assert_null(vt_map_find(&map, 0));
    vt_map_clear(&map);
}

static void a_cleared_map_is_empty_and_usable(void **state)
{
    (void)state;
    struct vt_map map = VT_MAP_OF(struct entry);
    ((struct entry *)vt_map_insert(&map, 1))->value = 5;
    vt_map_clear(&map);
    assert_null(vt_map_find(&map, 1));
    assert_null(vt_map_next(&map, NULL));
    assert_int_equal(((struct entry *)vt_map_insert(&map, 1))->value, 0);
    vt_map_clear(&map);
}

static void the_hash_of_texts_depends_on_where_they_divide(void **state)
{
    (void)state;
    assert_int_not_equal(vt_hash_text(vt_hash_text(0, "ab"), "c"),
                         vt_hash_text(vt_hash_text(0, "a"), "bc"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_an_array),
        cmocka_unit_test(key_zero_is_never_stored),
        cmocka_unit_test(a_cleared_map_is_empty_and_usable),
        cmocka_unit_test(the_hash_of_texts_depends_on_where_they_divide),
    };
    return cmocka_run_group_tests_name("map", tests, NULL, NULL);
}
