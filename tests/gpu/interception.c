/* Assumptions about how NVIDIA's runtime reaches the driver. */
#include <string.h>

#include "tests/gpu/checks.h"

static void with_each_runtime(void (*check)(const struct runtime *))
{
    for (size_t i = 0; i < COUNT(machine.runtimes); i++) {
        if (machine.runtimes[i].starts)
            check(&machine.runtimes[i]);
        else
            not_tested("%s (does not start here)", machine.runtimes[i].name);
    }
}

/* If the shim saw nothing at all there is no trace, which is a finding and not a broken check. */
static json_t *report_if_any(void)
{
    return sh("[ -d vramtrace-runs ]").status ? json_object() : report();
}

/* The shim says so when only its cudaMalloc hook saw an allocation. A static runtime has no such
 * hook, so there the free is shown to reach the driver as well. */
static void allocate_and_free(const struct runtime *runtime)
{
    run_to(KILLED, "$TRACE %s weights=100 kv=40 free kill", runtime->script);
    json_t *json = report_if_any();
    int64_t kept = number_at(json, "devices.0.stages.weights");
    int64_t freed = number_at(json, "devices.0.stages.kv_cache");
    bool at_driver = kept && !has_limit(json, "without a driver call");
    found(at_driver && kept == 100 * MIB && !freed,
          "%s: the driver's hooks %s 100 MiB, with %s left of a freed block", runtime->name,
          at_driver ? "saw" : "missed", in_mib(freed));
}

static void allocations(void)
{
    with_each_runtime(allocate_and_free);
}

static void use_entry_points(const struct runtime *runtime)
{
    run_to(KILLED, "$TRACE %s route=entry map=20 kill", runtime->script);
    int64_t seen = number_at(report_if_any(), "devices.0.stages.unknown");
    found(seen == 20 * MIB, "%s: saw %s of a 20 MiB cuMemCreate", runtime->name, in_mib(seen));
}

static void entry_points(void)
{
    with_each_runtime(use_entry_points);
}

static void start_traced(const struct runtime *runtime)
{
    struct result result = run("$TRACE %s device=0 alloc=2 free", runtime->script);
    found(result.status == 0, "%s %s", runtime->name,
          result.status ? format_text("says \"%.*s\"", (int)strcspn(result.out, "\n"), result.out)
                        : "starts");
}

static void start_up(void)
{
    with_each_runtime(start_traced);
    const char *plain = run_to(0, "probe empty_name");
    const char *traced = run_to(0, "$TRACE probe empty_name");
    found(strcmp(plain, traced) == 0, "looking up the empty name gives %d untraced and %d traced",
          (int)figure(plain, "code"), (int)figure(traced, "code"));
}

static void addresses(void)
{
    const char *out = run_to(0, "probe addresses");
    int compared = (int)figure(out, "compared"), unequal = (int)figure(out, "unequal");
    found(compared && !unequal, "%d of %d hooked functions are looked up at their exported address",
          compared - unequal, compared);

    /* The driver can only reach a hook by name through the dynamic linker, which lists each. */
    run_to(0, "$TRACE LD_BIND_NOW=1 LD_DEBUG=bindings %s route=linked alloc=2 map=2 2>bindings",
           machine.script);
    const char *bound = sh_ok("grep -o 'binding file .* to [^ ]*/libvramtrace.so .*symbol .cu.*' "
                              "bindings; status=$?; rm bindings; exit $status")
                            .out;
    int by_driver = count_of(bound, "/libcuda.so");
    found(by_driver == 0, "the driver binds to %d of the shim's hooks", by_driver);
}

static void create_context(const struct runtime *runtime)
{
    run_to(KILLED, "$TRACE %s weights=2 kill", runtime->script);
    int64_t bytes = number_at(report_if_any(), "devices.0.stages.context");
    found(bytes > 0, "%s: a context of %s", runtime->name, in_mib(bytes));
}

static void contexts(void)
{
    if (machine.has_nvml)
        with_each_runtime(create_context);
    else
        not_tested("contexts, which only NVML can measure");
}

static void unwind(const struct runtime *runtime)
{
    run_to(1, "$TRACE %s kv=%lld exit=1", runtime->script, too_much());
    json_t *stack = at(report(), "verdict.stack");
    assert_non_null(stack);
    const char *frames = json_dumps(stack, 0);
    bool whole = strstr(frames, "\"main\"");
    found(whole, "%s: %zu frames, %d of them in libcudart.so, which %s main", runtime->name,
          json_array_size(stack), count_of(frames, "libcudart.so"),
          whole ? "reach" : "stop short of");
}

static void native_stacks(void)
{
    with_each_runtime(unwind);
    not_tested("vLLM, and other processors than this one");
}

const struct check interception_checks[] = {
    ASSUMPTION(1, allocations),
    ASSUMPTION(2, entry_points),
    ASSUMPTION(3, start_up),
    ASSUMPTION(4, addresses),
    ASSUMPTION(5, contexts),
    ASSUMPTION(15, native_stacks),
    {0},
};
