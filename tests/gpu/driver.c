/* Assumptions about the driver itself, judged on the figures that the probe prints. */
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/checks.h"

#define OUT_OF_MEMORY 2
#define GRANULE (2 * MIB)

static const char *out;

static int number(const char *name)
{
    return (int)figure(out, name);
}

static const char *size(const char *name)
{
    return in_mib(figure(out, name));
}

/* Page tables grow with the memory that they map. */
static bool agree(const char *one, const char *other)
{
    return llabs(figure(out, one) - figure(out, other)) <= 4 * GRANULE;
}

static void granules(void)
{
    out = run_to(0, "probe granules");
    found(figure(out, "granule") == GRANULE, "a granule is %s", size("granule"));
    found(figure(out, "small_growth") <= 2 * GRANULE, "%d small allocations take %s",
          number("small_count"), size("small_growth"));
    found(!number("unmap_code") && agree("unmap_freed", "mapped"),
          "one unmap of two mappings gives %d and frees %s of %s", number("unmap_code"),
          size("unmap_freed"), size("mapped"));
    found(number("handles_reused") > 0, "%d of %d handles repeat an earlier value",
          number("handles_reused"), number("handles"));
}

static void sizes(void)
{
    out = run_to(0, "probe sizes");
    if (machine.has_nvml)
        found(figure(out, "context") >= 64 * MIB && figure(out, "context") <= 2 * GIB,
              "a context takes %s", size("context"));
    else
        not_tested("a context's size, which only NVML can measure");
    measured("a module with %s of data takes %s at loading and %s at its first launch",
             size("module_data"), size("module_at_load"), size("module_at_launch"));
    measured("a graph of %d kernels takes %s at instantiation and %s at launch",
             number("graph_kernels"), size("graph_at_instantiation"), size("graph_at_launch"));
    measured("a kernel with a %d-byte stack takes %s (that size for each resident thread is %s)",
             number("frame"), size("stack"), in_mib(figure(out, "frame") * figure(out, "threads")));
}

static void exhaustion(void)
{
    static const char *const needs[] = {"module", "graph", "stack", "context"};
    if (!may_fill()) {
        not_tested("exhaustion, since the card may be shared");
        return;
    }
    out = run_to(0, "probe exhaustion fill");
    for (size_t i = 0; i < COUNT(needs); i++) {
        int code = number(format_text("%s_code", needs[i]));
        found(code == 0 || code == OUT_OF_MEMORY, "on a full card a %s gives %d", needs[i], code);
    }
}

static void queries(void)
{
    out = run_to(0, "probe queries");
    found(!number("made_context"), "%d kinds of query make %s context", number("queries"),
          number("made_context") ? "a" : "no");
    found(!number("disturbed_relaxed"), "%d fail or spoil a capture when asked in relaxed mode",
          number("disturbed_relaxed"));
    measured("%d would in global mode, which the shim leaves first", number("disturbed_global"));
}

static void pools(void)
{
    out = run_to(KILLED, "probe pools");
    found(figure(out, "pool_reserve") && agree("pool_reserve", "pool_growth"),
          "a pool reserves %s and the card gives %s", size("pool_reserve"), size("pool_growth"));
    found(!figure(out, "reserve_at_instantiation") &&
              figure(out, "reserve_at_launch") >= figure(out, "node"),
          "for a node of %s graphs reserve %s at instantiation, %s at upload and %s at launch",
          size("node"), size("reserve_at_instantiation"), size("reserve_at_upload"),
          size("reserve_at_launch"));
    found(agree("reserve_at_launch", "node_growth"), "the card gives %s", size("node_growth"));
}

/* Times are reported but not judged: they depend on the machine and its load. */
static void costs(void)
{
    const char *traced = run_to(0, "$TRACE probe costs");
    out = run_to(0, "probe costs %s", may_fill() ? "fill" : "");
    measured("cuMemGetInfo takes %d us", number("driver_us"));
    if (machine.has_nvml)
        measured("starting NVML %d us, its memory figures %d us, its process list %d us",
                 number("nvml_start_us"), number("nvml_us"), number("listing_us"));
    measured("allocating and freeing %d us (%d traced), loading and unloading a module %d us "
             "(%d traced)",
             number("allocation_us"), (int)figure(traced, "allocation_us"), number("module_us"),
             (int)figure(traced, "module_us"));
    measured("a launch %d ns (%d traced)", number("launch_ns"), (int)figure(traced, "launch_ns"));
    found(number("allocation_code") == OUT_OF_MEMORY && !number("driver_code"),
          "after an allocation gives %d%s, cuMemGetInfo gives %d", number("allocation_code"),
          may_fill() ? " on a full card" : "", number("driver_code"));
    if (machine.has_nvml)
        found(!number("nvml_start_code") && !number("nvml_code") && !number("listing_code"),
              "NVML's three calls give %d, %d and %d", number("nvml_start_code"),
              number("nvml_code"), number("listing_code"));
    else
        not_tested("NVML, which gives no figures here");
}

static void fork_and_exit(void)
{
    const char *traced = run("$TRACE probe fork").out;
    out = run_to(0, "probe fork");
    found(!number("child_status") && number("child_allocation_code") &&
              number("child_context_code"),
          "in a forked child an allocation gives %d and a context %d",
          number("child_allocation_code"), number("child_context_code"));
    measured("NVML there gives %d", number("child_nvml_code"));
    found(!number("parent_allocation_code"), "the parent's next allocation gives %d",
          number("parent_allocation_code"));
    measured("a free at exit gives %d", number("exit_code"));
    found(strcmp(traced, out) == 0, "under the shim the results are %s",
          strcmp(traced, out) ? "different" : "the same");
}

static void attribution(void)
{
    out = run_to(0, "probe import");
    if (!machine.has_nvml)
        not_tested("the process list, since NVML gives no figures here");
    else if (figure(out, "listed"))
        found(agree("owner_growth", "shared"), "NVML lists our own pid, with %s more for %s",
              size("owner_growth"), size("shared"));
    else
        found(false, "NVML does not list our own pid");
    int refusal = number("export_code") ? number("export_code") : number("open_code");
    if (refusal)
        not_tested("imports, since sharing memory gives %d", refusal);
    else
        found(figure(out, "card_growth") < figure(out, "shared") / 2 &&
                  figure(out, "importer_growth") < figure(out, "shared") / 2,
              "importing it adds %s to the card and %s to the importer", size("card_growth"),
              size("importer_growth"));
    not_tested("other drivers and containers, and MIG and MPS, which are settings of the device");
}

static void spilling(void)
{
    not_tested("%s",
               machine.shares_ram
                   ? "overfilling this GPU, which would exhaust the host's RAM"
                   : "spilling and the kernel's kill, since this is a discrete card under Linux");
}

const struct check driver_checks[] = {
    ASSUMPTION(7, granules),       ASSUMPTION(8, sizes),
    ASSUMPTION(8, exhaustion),     ASSUMPTION(9, queries),
    ASSUMPTION(10, pools),         ASSUMPTION(11, costs),
    ASSUMPTION(12, fork_and_exit), ASSUMPTION(13, attribution),
    ASSUMPTION(14, spilling),      {0},
};
