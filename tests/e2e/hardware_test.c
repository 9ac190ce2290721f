/* Traces from a real card: an H200 with driver 580.178.04, PyTorch 2.11 and CUDA 13.0. The expected
 * figures are those that NVML, PyTorch or the engine printed in the same run. */
#include "tests/support/harness.h"

static json_t *report_on(const char *bundle)
{
    json_t *json =
        sh_json("vramtrace report --format json $ROOT/tests/fixtures/h200/%s.zip", bundle);
    assert_string_equal(text_at(json, "devices.0.name"), "NVIDIA H200");
    return json;
}

static void a_killed_program_holds_what_nvml_listed(void **state)
{
    (void)state;
    json_t *json = report_on("killed-c");
    assert_outcome(json, "killed");
    assert_int_equal(number_at(json, "devices.0.traced_bytes"), 979369984);
    assert_int_equal(number_at(json, "devices.0.total_bytes") -
                         number_at(json, "devices.0.reserved_bytes"),
                     150109880320);
}

static void each_allocator_gives_pytorchs_figures(void **state)
{
    (void)state;
    static const struct {
        const char *bundle;
        int64_t reserved;
    } runs[] = {
        {"killed-native", 631242752},
        {"killed-expandable", 593494016},
        {"killed-pooled", 570425344},
    };
    for (size_t i = 0; i < COUNT(runs); i++) {
        json_t *json = report_on(runs[i].bundle);
        assert_int_equal(number_at(json, "devices.0.stages.weights"), 300 * MIB);
        assert_int_equal(number_at(json, "devices.0.stages.kv_cache"), 64 * MIB);
        /* Outside PyTorch's count: 64.1 MiB for cuBLAS, and up to 64 MiB for the graph. */
        assert_in_range(number_at(json, "devices.0.traced_bytes") -
                            number_at(json, "devices.0.stages.context"),
                        runs[i].reserved, runs[i].reserved + 129 * MIB);
    }
}

static void a_static_cache_in_old_segments_has_its_true_size(void **state)
{
    (void)state;
    json_t *json = report_on("static-cache");
    assert_outcome(json, "ok");
    assert_within_percent(number_at(json, "devices.0.stages.kv_cache"), 268435456, 0.01);
    assert_within_percent(number_at(json, "devices.0.stages.weights"), 3846250496, 0.01);
}

static void an_oom_in_expandable_segments_has_the_tensors_size(void **state)
{
    (void)state;
    json_t *json = report_on("oom-expandable");
    assert_verdict(json, "oom", "kv_cache", "kv_init");
    assert_int_equal(number_at(json, "verdict.requested_bytes"), 89732939776);
    assert_within_percent(number_at(json, "devices.0.free_bytes"), 5571 * GIB / 100, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_killed_program_holds_what_nvml_listed),
        TEST(each_allocator_gives_pytorchs_figures),
        TEST(a_static_cache_in_old_segments_has_its_true_size),
        TEST(an_oom_in_expandable_segments_has_the_tensors_size),
    };
    return cmocka_run_group_tests_name("hardware", tests, NULL, NULL);
}
