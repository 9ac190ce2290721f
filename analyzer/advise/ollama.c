/* Ollama: options of a request or a Modelfile, and variables of its server. A runner gets the
 * options over a socket, so only its allocations tell what they were. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/advise/ggml.h"

#define MINIMUM_FREE (457 * MIB)

/* From the runner's environment, or else from a log. */
static const char *variable(struct report *report, const char *name)
{
    const char *value = failed_environment(report, name);
    if (value && !report_setting(&report->settings, name))
        *LIST_ADD(report->settings) = (struct report_setting){name, value};
    return report_setting(&report->settings, name);
}

static void read_settings(struct report *report, struct ggml_run *run)
{
    const struct report_process *process = main_process(report);
    bool own_engine = process && ggml_is(process->command, "* --ollama-engine*");
    bool flash = ggml_is(variable(report, "OLLAMA_FLASH_ATTENTION"), "1|t|T|true|True|TRUE");
    const char *type = variable(report, "OLLAMA_KV_CACHE_TYPE");
    const char *overhead = variable(report, "OLLAMA_GPU_OVERHEAD");
    int64_t *was = run->was.of;
    was[GGML_CONTEXT] = ggml_count(variable(report, "OLLAMA_CONTEXT_LENGTH"), was[GGML_CONTEXT]);
    was[GGML_SEQUENCES] = ggml_count(variable(report, "OLLAMA_NUM_PARALLEL"), 1);
    was[GGML_FLASH] = flash || !own_engine; /* llama.cpp turns it on by itself */
    run->cache_element_bytes = ggml_element_bytes(flash ? type : NULL);
    bool fitted = process && ggml_is(process->command, "*/llama-server *"); /* from 0.30 on */
    run->keeps_free =
        (fitted ? GIB : MINIMUM_FREE) + bytes_or_zero(overhead ? strtoll(overhead, NULL, 10) : 0);
    run->plans_without_flash = !own_engine && !fitted;
    run->cache_in_pieces = own_engine;
    run->output_goes_last = true;
    run->knobs = ~(1U << GGML_CPU_EXPERTS);
}

static void add_option(struct report_fix *fix, const char *name, int64_t value)
{
    *LIST_ADD(fix->settings) = (struct report_setting){name, ggml_number(value)};
    ggml_say(fix, arena_format("%s%s %s", *fix->summary ? "and " : "", name, ggml_number(value)));
}

static void add_variable(struct report_fix *fix, const char *name, const char *value)
{
    ggml_say(fix,
             arena_format("%s%s=%s", *fix->summary && !fix->env.count ? "and " : "", name, value));
    *LIST_ADD(fix->env) = (struct report_setting){name, value};
}

static void spell(const struct ggml_run *run, const struct ggml_plan *plan, struct report_fix *fix)
{
    const int64_t *to = plan->of;
    /* Left to itself, Ollama does not ask for more than the cards have. */
    if (to[GGML_CPU_LAYERS])
        add_option(fix, "num_gpu", -1);
    else if (run->report->degraded.kind && memcmp(plan, &run->was, sizeof *plan) == 0)
        add_option(fix, "num_gpu", (int64_t)run->model->layers + 1);
    if (ggml_changes(run, plan, GGML_CONTEXT))
        add_option(fix, "num_ctx", to[GGML_CONTEXT]);
    if (ggml_changes(run, plan, GGML_BATCH))
        add_option(fix, "num_batch", to[GGML_BATCH]);
    if (fix->settings.count)
        ggml_say(fix, "in the request's options or the Modelfile");
    if (ggml_changes(run, plan, GGML_CONTEXT))
        fix->cost =
            arena_format("%s (OLLAMA_CONTEXT_LENGTH sets the default for all models)", fix->cost);

    if (ggml_changes(run, plan, GGML_SEQUENCES))
        add_variable(fix, "OLLAMA_NUM_PARALLEL", ggml_number(to[GGML_SEQUENCES]));
    if (ggml_changes(run, plan, GGML_Q8_CACHE))
        add_variable(fix, "OLLAMA_KV_CACHE_TYPE", "q8_0");
    if (ggml_changes(run, plan, GGML_Q8_CACHE) || ggml_changes(run, plan, GGML_FLASH))
        add_variable(fix, "OLLAMA_FLASH_ATTENTION", "1");
    if (fix->env.count)
        ggml_say(fix, "for the server");
}

static const char *why_offloaded(const struct ggml_run *run)
{
    return ggml_fits(run, &run->was) ? "All layers would fit, so num_gpu probably limits them."
                                     : "Ollama left on the CPU the layers that it had no room for.";
}

const struct ggml_front ollama_front = {
    .name = "ollama",
    .read = read_settings,
    .spell = spell,
    .why_offloaded = why_offloaded,
};
