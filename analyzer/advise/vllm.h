/* vLLM on one card: a model of its start-up that is fitted to the trace, and then asked what would
 * happen under other settings. docs/engines.md gives the arithmetic. */
#ifndef VT_VLLM_H
#define VT_VLLM_H

#include "analyzer/advise/engine.h"

/* The settings that advice may change, cheapest for the user first. */
enum knob {
    UTILIZATION, /* in thousandths */
    KV_BYTES,    /* 0 unless the user fixed the cache's size, */
    KV_BLOCKS,   /* or its number of blocks */
    BATCH_TOKENS,
    GRAPH_SIZE,
    SEQUENCES,
    LENGTH,
    LORAS,
    TENSOR_PARALLEL,
    EAGER,
    FP8_CACHE,
    FP8_WEIGHTS,
    OFFLOAD, /* in tenths of a GiB */
    KNOBS
};

struct knobs {
    int64_t of[KNOBS];
};

/* The hurdles of a start-up, in order. */
enum hurdle {
    FREE_AT_START, /* the budget must be free */
    LOADING,       /* the weights, and the profile run beside them, must fit the card */
    KV_CHECK,      /* what is left of the budget must hold one full-length request */
    RUNNING,       /* graphs and a full batch must fit beside the cache */
    HURDLES
};

struct vllm_run {
    const struct report *report;
    const struct model *model; /* or NULL */
    struct knobs was;
    enum hurdle failed;

    /* What differs between releases. */
    int release;     /* the minor number: 10 for 0.10.2 */
    bool extensible; /* the cache is sized after warm-up, from what is then free */
    bool budgets_graphs;

    int64_t pipeline_parallel, block_tokens;
    bool chunks_prompts;
    bool wants_logprobs; /* it failed computing them for a prompt, which no profile run covers */

    /* On the card, under the settings that it had. */
    int64_t capacity, others, context;
    int64_t weights, adapters, fixed, graphs;
    int64_t transient, transient_slack; /* of the largest step: tensors, and the gaps between */
    int64_t spike;                      /* a step under traffic that was larger than that */
    int64_t token_bytes;                /* only if there is no model */
    bool loaded, warmed_up;             /* it got as far as the profile run; as far as warm-up */
    bool weights_measured, graphs_measured, transient_measured;
    int64_t unexplained[HURDLES]; /* how much worse the run did than the arithmetic says */
};

/* vllm_run.c. False if this is not vLLM, or too little is known. */
bool vllm_read_run(const struct report *report, struct vllm_run *run);

/* vllm_budget.c */
struct outlook {
    int64_t weights, adapters, graphs, transient, budget, kv_room, kv_needed;
    int64_t kv_estimate;     /* the room as it looks after the profile run */
    int64_t lack[HURDLES];   /* negative where there is room to spare */
    int64_t margin[HURDLES]; /* the room that a fix should leave */
};

struct outlook vllm_outlook(const struct vllm_run *run, const struct knobs *knobs);
int64_t vllm_token_bytes(const struct vllm_run *run, const struct knobs *knobs);
bool vllm_fits(const struct vllm_run *run, const struct knobs *knobs);

/* vllm_search.c */
/* Changes the size of the cache, if it must, so that the run fits. False if no size would do. */
bool vllm_fit_cache(const struct vllm_run *run, struct knobs *knobs);
/* The mildest change of `knob` that works, with as few others as possible. False if none does. */
bool vllm_solve(const struct vllm_run *run, enum knob knob, struct knobs *solution);

#endif
