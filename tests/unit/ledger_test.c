/* The ledger, and how holdings.c shares it out. */
#include "common/holdings.h"
#include "tests/unit/unit.h"

/* Each site is one frame, with the same id, and each name is a rule's. */
enum { WEIGHTS = 1, KV_CACHE, ALLOCATOR };
static const char *const names[] = {"", "weights", "kv", "allocator"};

static struct vt_rules rules;
static struct vt_stacks stacks = {.rules = &rules};
static struct vt_ledger ledger;

static int define_sites(void **state)
{
    (void)state;
    bool defined = vt_rules_parse(&rules,
                                  "native * weights stage=weights phase=load\n"
                                  "native * kv stage=kv_cache phase=kv_init\n"
                                  "native * allocator stage=activations allocator\n",
                                  &(struct vt_rules_error){0});
    for (uint64_t id = WEIGHTS; id <= ALLOCATOR; id++) {
        const struct vt_event definitions[] = {
            {VT_STRING, .id = id, .text = names[id]},
            {VT_FRAME, .frame = {.id = id, .name = id}},
            {VT_NODE, .node = {.id = id, .frame = id}},
            {VT_SITE, .site = {.id = id, .native = id}},
        };
        for (size_t i = 0; i < VT_COUNT(definitions); i++)
            defined &= vt_stacks_define(&stacks, &definitions[i]);
    }
    vt_ledger_init(&ledger, &stacks);
    return !defined;
}

static int clear(void **state)
{
    (void)state;
    vt_ledger_clear(&ledger);
    return 0;
}

#define TEST(function) cmocka_unit_test_teardown(function, clear)
#define APPLY(...) assert_true(vt_ledger_apply(&ledger, &(struct vt_event){__VA_ARGS__}))
#define BLOCK(...) APPLY(VT_BLOCK, .block = {__VA_ARGS__})
#define TENSOR(address, size, site) APPLY(VT_TENSOR, .tensor = {address, size, site, 0})

/* Also checks that the accounts on the card add up to what the driver charged. */
static uint64_t held(unsigned account)
{
    uint64_t totals[VT_ACCOUNTS] = {0}, sum = 0;
    assert_true(vt_holdings_sum(&ledger, 0, totals));
    for (int i = 0; i <= VT_ACCOUNT_CACHE; i++)
        sum += totals[i];
    assert_int_equal(sum, ledger.usage[0].driver_bytes);
    return totals[account];
}

static void blocks_count_on_their_own_device_until_freed(void **state)
{
    (void)state;
    BLOCK(.id = 1, .size = 100, .site = WEIGHTS);
    BLOCK(.id = 2, .size = 30, .site = KV_CACHE);
    BLOCK(.id = 3, .size = 7, .site = WEIGHTS, .device = 1);
    APPLY(VT_FREE, .id = 2);
    APPLY(VT_FREE, .id = 2);
    assert_int_equal(held(VT_STAGE_WEIGHTS), 100);
    assert_int_equal(held(VT_STAGE_KV_CACHE), 0);
    assert_int_equal(ledger.usage[1].driver_bytes, 7);
    assert_int_equal(ledger.peaks[0][VT_PHASE_LOAD].driver_bytes, 100);
    assert_int_equal(ledger.peaks[0][VT_PHASE_KV_INIT].driver_bytes, 130);
}

static void a_segment_is_its_tensors_and_then_cache(void **state)
{
    (void)state;
    BLOCK(.id = 1, .address = 1000, .size = 100, .site = ALLOCATOR);
    assert_int_equal(held(VT_STAGE_ACTIVATIONS), 100); /* until tensors are known to be reported */
    BLOCK(.id = 2, .address = 2000, .size = 50, .site = ALLOCATOR);
    TENSOR(1000, 60, WEIGHTS);
    TENSOR(1060, 25, KV_CACHE);
    assert_int_equal(held(VT_STAGE_WEIGHTS), 60);
    assert_int_equal(held(VT_STAGE_KV_CACHE), 25);
    assert_int_equal(held(VT_ACCOUNT_CACHE), 65);
    APPLY(VT_TENSOR_FREE, .tensor.address = 1000);
    assert_int_equal(held(VT_ACCOUNT_CACHE), 125);
}

static void a_tensor_holds_only_its_mapped_pages(void **state)
{
    (void)state;
    for (uint64_t id = 1; id <= 3; id++) {
        BLOCK(.id = id, .kind = VT_BLOCK_PHYSICAL, .size = 100, .site = ALLOCATOR);
        APPLY(VT_MAP, .mapping = {id * 100, 100, id});
    }
    TENSOR(150, 220, WEIGHTS);
    assert_int_equal(held(VT_STAGE_WEIGHTS), 220);
    APPLY(VT_UNMAP, .mapping.address = 200);
    APPLY(VT_FREE, .id = 2);
    assert_int_equal(held(VT_STAGE_WEIGHTS), 120);
    assert_int_equal(held(VT_ACCOUNT_CACHE), 80);
}

static void memory_mapped_twice_is_counted_once(void **state)
{
    (void)state;
    BLOCK(.id = 1, .kind = VT_BLOCK_PHYSICAL, .size = 100, .site = ALLOCATOR);
    APPLY(VT_MAP, .mapping = {1000, 100, 1});
    APPLY(VT_MAP, .mapping = {2000, 100, 1});
    TENSOR(1000, 100, KV_CACHE);
    TENSOR(2000, 100, KV_CACHE);
    assert_int_equal(held(VT_STAGE_KV_CACHE), 100);
}

static void a_captured_segment_is_the_graphs_whole(void **state)
{
    (void)state;
    BLOCK(.id = 1, .address = 1000, .size = 100, .site = ALLOCATOR, .flags = VT_IN_CAPTURE);
    TENSOR(1000, 10, KV_CACHE);
    assert_int_equal(held(VT_STAGE_CUDA_GRAPH), 100);
}

static void a_pool_costs_its_reserve(void **state)
{
    (void)state;
    BLOCK(.id = 1, .kind = VT_BLOCK_POOL);
    APPLY(VT_RESIZE, .resize = {1, 128});
    BLOCK(.id = 2, .kind = VT_BLOCK_SLICE, .size = 100, .site = KV_CACHE, .parent = 1);
    assert_int_equal(held(VT_STAGE_KV_CACHE), 100);
    assert_int_equal(held(VT_ACCOUNT_CACHE), 28);
}

static void a_blocks_kind_outranks_its_site(void **state)
{
    (void)state;
    for (uint64_t kind = VT_BLOCK_CONTEXT; kind < VT_BLOCK_KINDS; kind++)
        BLOCK(.id = kind, .kind = kind, .size = 1U << kind, .site = WEIGHTS);
    assert_int_equal(held(VT_STAGE_CONTEXT), 1U << VT_BLOCK_CONTEXT | 1U << VT_BLOCK_MODULE);
    assert_int_equal(held(VT_STAGE_CUDA_GRAPH), 1U << VT_BLOCK_GRAPH | 1U << VT_BLOCK_GRAPH_MEMORY);
    assert_int_equal(held(VT_STAGE_WEIGHTS), 1U << VT_BLOCK_ARRAY);
    assert_int_equal(held(VT_ACCOUNT_MANAGED), 1U << VT_BLOCK_MANAGED);
    assert_int_equal(held(VT_ACCOUNT_PINNED), 1U << VT_BLOCK_PINNED);
    assert_int_equal(held(VT_ACCOUNT_IMPORTED), 1U << VT_BLOCK_IMPORTED);
}

static void a_checkpoint_replaces_what_was_known(void **state)
{
    (void)state;
    BLOCK(.id = 1, .size = 100, .site = WEIGHTS);
    const struct vt_event checkpoint[] = {
        {VT_CHECKPOINT, .events = 900},
        {VT_BLOCK, .block = {.id = 2, .size = 30, .site = KV_CACHE}},
        {VT_PEAK, .peak = {0, VT_PHASE_PROFILE, 500, 400}},
    };
    for (size_t i = 0; i < VT_COUNT(checkpoint); i++)
        assert_true(vt_ledger_restore(&ledger, &checkpoint[i]));
    assert_int_equal(held(VT_STAGE_WEIGHTS), 0);
    assert_int_equal(held(VT_STAGE_KV_CACHE), 30);
    assert_int_equal(ledger.events, 900);
    assert_int_equal(ledger.peaks[0][VT_PHASE_PROFILE].tensor_bytes, 400);
}

static void impossible_events_are_refused_and_later_kinds_ignored(void **state)
{
    (void)state;
    const struct vt_event impossible[] = {
        {VT_BLOCK, .block = {.id = 0, .size = 1}},
        {VT_BLOCK, .block = {.id = 1, .size = 1, .device = VT_MAX_DEVICES}},
        {VT_TENSOR, .tensor = {.address = 1, .size = 1, .device = VT_MAX_DEVICES}},
    };
    for (size_t i = 0; i < VT_COUNT(impossible); i++)
        assert_false(vt_ledger_apply(&ledger, &impossible[i]));
    BLOCK(.id = 1, .kind = VT_BLOCK_KINDS, .size = 1);
    assert_int_equal(held(VT_STAGE_UNKNOWN), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(blocks_count_on_their_own_device_until_freed),
        TEST(a_segment_is_its_tensors_and_then_cache),
        TEST(a_tensor_holds_only_its_mapped_pages),
        TEST(memory_mapped_twice_is_counted_once),
        TEST(a_captured_segment_is_the_graphs_whole),
        TEST(a_pool_costs_its_reserve),
        TEST(a_blocks_kind_outranks_its_site),
        TEST(a_checkpoint_replaces_what_was_known),
        TEST(impossible_events_are_refused_and_later_kinds_ignored),
    };
    return cmocka_run_group_tests_name("ledger", tests, define_sites, NULL);
}
