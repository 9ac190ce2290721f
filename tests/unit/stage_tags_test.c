/* The tags whose effect reaches beyond one stack: recast and restores. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/holdings.h"

static const char rules_text[] = "python * load stage=weights\n"
                                 "python * lora stage=adapters\n"
                                 "python * cache stage=kv_cache\n"
                                 "python * wake restores\n"
                                 "python * mamba recast=kv_cache:hybrid_state\n";

static struct vt_rules rules;
static struct vt_stacks stacks;
static struct vt_ledger ledger;
static uint64_t last_id;

static int start(void **state)
{
    (void)state;
    stacks = (struct vt_stacks){.rules = &rules};
    vt_ledger_init(&ledger, &stacks);
    return !vt_rules_parse(&rules, rules_text, &(struct vt_rules_error){0});
}

static int finish(void **state)
{
    (void)state;
    vt_ledger_clear(&ledger);
    vt_stacks_free(&stacks);
    vt_rules_free(&rules);
    return 0;
}

static uint64_t site_in(const char *function)
{
    uint64_t id = ++last_id;
    const struct vt_event definitions[] = {
        {VT_STRING, .id = id, .text = function},
        {VT_FRAME, .frame = {.id = id, .python = 1, .name = id}},
        {VT_NODE, .node = {.id = id, .frame = id}},
        {VT_SITE, .site = {.id = id, .python = id}},
    };
    for (size_t i = 0; i < VT_COUNT(definitions); i++)
        assert_true(vt_stacks_define(&stacks, &definitions[i]));
    return id;
}

static void apply(struct vt_event event)
{
    assert_true(vt_ledger_apply(&ledger, &event));
}

/* A tensor with no memory under it. Returns its address. */
static uint64_t sleeping_tensor(const char *function, uint64_t mib)
{
    uint64_t site = site_in(function), address = site * VT_GIB;
    apply((struct vt_event){VT_TENSOR, .tensor = {address, mib * VT_MIB, site, 0}});
    return address;
}

static void wake(uint64_t address, uint64_t mib)
{
    struct vt_block block = {.id = address, .kind = VT_BLOCK_PHYSICAL, .size = mib * VT_MIB};
    apply((struct vt_event){VT_BLOCK, .block = block});
    apply((struct vt_event){VT_MAP, .mapping = {address, block.size, block.id}});
}

static enum vt_stage stage_of_failure(const char *function, uint64_t mib)
{
    struct vt_failure failure = {
        .kind = VT_BLOCK_PHYSICAL, .size = mib * VT_MIB, .site = site_in(function)};
    return vt_holdings_failure_tags(&ledger, &failure).stage;
}

static void a_failed_wake_up_belongs_to_the_tensor_it_was_for(void **state)
{
    (void)state;
    uint64_t embedding = sleeping_tensor("load", 125), norm = sleeping_tensor("load", 3);
    sleeping_tensor("lora", 4);
    sleeping_tensor("cache", 126);
    sleeping_tensor("cache", 500);

    assert_int_equal(stage_of_failure("wake", 500), VT_STAGE_KV_CACHE);
    assert_int_equal(stage_of_failure("wake", 126), VT_STAGE_WEIGHTS);
    wake(embedding, 126);
    assert_int_equal(stage_of_failure("wake", 126), VT_STAGE_KV_CACHE);

    assert_int_equal(stage_of_failure("wake", 20), VT_STAGE_WEIGHTS);
    wake(norm, 20);
    assert_int_equal(stage_of_failure("wake", 20), VT_STAGE_ADAPTERS);

    assert_int_equal(stage_of_failure("wake", 2), VT_STAGE_UNKNOWN);
    assert_int_equal(stage_of_failure("elsewhere", 500), VT_STAGE_UNKNOWN);
}

static void a_recast_changes_one_stage_from_then_on(void **state)
{
    (void)state;
    assert_int_equal(stage_of_failure("cache", 1), VT_STAGE_KV_CACHE);
    site_in("mamba");
    assert_int_equal(stage_of_failure("cache", 1), VT_STAGE_HYBRID_STATE);
    assert_int_equal(stage_of_failure("load", 1), VT_STAGE_WEIGHTS);
}

static void stages_in_tags_must_exist(void **state)
{
    (void)state;
    static const char *const wrong[] = {
        "python * * recast=kv_cache", "python * * recast=kv:weights",
        "python * * recast=weights:", "python * * note=text unless=kv"};
    struct vt_rules parsed;
    for (size_t i = 0; i < VT_COUNT(wrong); i++)
        assert_false(vt_rules_parse(&parsed, wrong[i], &(struct vt_rules_error){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_failed_wake_up_belongs_to_the_tensor_it_was_for, start,
                                        finish),
        cmocka_unit_test_setup_teardown(a_recast_changes_one_stage_from_then_on, start, finish),
        cmocka_unit_test(stages_in_tags_must_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
