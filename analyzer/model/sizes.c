/* A model's memory on each GPU, rounded as vLLM and llama.cpp round it. */
#include <inttypes.h>

#include "analyzer/memory.h"
#include "analyzer/model/readers.h"

#define VLLM_BLOCK_TOKENS 16
#define VLLM_BATCH_TOKENS 2048
#define LLAMA_CPP_BLOCK_TOKENS 256
#define LLAMA_CPP_BATCH_TOKENS 512

static struct model_plan with_defaults(const struct model *model, struct model_plan plan)
{
    plan.tensor_parallel += !plan.tensor_parallel;
    plan.pipeline_parallel += !plan.pipeline_parallel;
    if (!plan.kv_element_bytes)
        plan.kv_element_bytes = model->dtype_bytes;
    if (!plan.batch_tokens)
        plan.batch_tokens = model->gguf ? LLAMA_CPP_BATCH_TOKENS : VLLM_BATCH_TOKENS;
    return plan;
}

static uint64_t round_up(uint64_t number, uint64_t unit)
{
    return (number + unit - 1) / unit * unit;
}

/* The last stage also has the output layer, so spare layers go to the ones just before it. */
static uint64_t layers_of_stage(const struct model *model, uint64_t stages, uint64_t stage)
{
    return model->layers / stages +
           (stage + 1 < stages && stage + 1 + model->layers % stages >= stages);
}

uint64_t model_weights_per_gpu(const struct model *model, struct model_plan plan)
{
    plan = with_defaults(model, plan);
    uint64_t stages = plan.pipeline_parallel, fullest = 0;
    uint64_t ends = model->input_bytes + (model->tied ? 0 : model->output_bytes);
    if (stages == 1 || !model->layers || ends > model->weight_bytes)
        return model->weight_bytes / stages / plan.tensor_parallel;
    for (uint64_t stage = 0; stage < stages; stage++) {
        uint64_t bytes =
            (model->weight_bytes - ends) / model->layers * layers_of_stage(model, stages, stage) +
            (stage == 0 ? model->input_bytes : 0) + (stage + 1 == stages ? model->output_bytes : 0);
        fullest = bytes > fullest ? bytes : fullest;
    }
    return fullest / plan.tensor_parallel;
}

/* What one GPU caches: bytes a token in the layers of each kind, and bytes a sequence of state. */
struct demand {
    double full, window, state;
};

static struct demand demand_of(const struct model *model, struct model_plan plan, uint64_t stage)
{
    uint64_t first = 0;
    for (uint64_t before = 0; before < stage; before++)
        first += layers_of_stage(model, plan.pipeline_parallel, before);
    struct demand demand = {0};
    for (uint64_t i = 0; i < layers_of_stage(model, plan.pipeline_parallel, stage); i++) {
        const struct model_layer *layer = &model->layer[first + i];
        /* With fewer KV heads than GPUs, each GPU keeps a copy of one. */
        uint64_t heads = round_up(layer->kv_heads, plan.tensor_parallel) / plan.tensor_parallel;
        *(layer->attention == ATTENTION_WINDOW ? &demand.window : &demand.full) +=
            (double)heads * (double)(model->key_size + model->value_size) * plan.kv_element_bytes;
        if (layer->has_state)
            demand.state += (double)model->state_bytes / (double)plan.tensor_parallel;
    }
    return demand;
}

/* `units` says how many of each part of a demand are held. */
static uint64_t fullest_cache(const struct model *model, struct model_plan plan,
                              struct demand units)
{
    double fullest = 0;
    for (uint64_t stage = 0; stage < plan.pipeline_parallel; stage++) {
        struct demand demand = demand_of(model, plan, stage);
        double bytes =
            demand.full * units.full + demand.window * units.window + demand.state * units.state;
        fullest = bytes > fullest ? bytes : fullest;
    }
    return model_whole(fullest);
}

uint64_t model_token_bytes(const struct model *model, struct model_plan plan)
{
    return fullest_cache(model, with_defaults(model, plan), (struct demand){1, 1, 0});
}

uint64_t model_cache_per_gpu(const struct model *model, struct model_plan plan, uint64_t tokens,
                             uint64_t sequences)
{
    plan = with_defaults(model, plan);
    uint64_t block = model->gguf ? LLAMA_CPP_BLOCK_TOKENS : VLLM_BLOCK_TOKENS;
    uint64_t reach = model->window + plan.batch_tokens - !model->gguf;
    /* In vLLM a window may start in the middle of a block, which takes one more. */
    uint64_t windowed =
        round_up(tokens < reach ? tokens : reach, block) + (model->gguf ? 0 : block);
    double count = (double)sequences;
    return fullest_cache(
        model, plan,
        (struct demand){count * (double)round_up(tokens, block), count * (double)windowed, count});
}

const char *model_plan_problem(const struct model *model, struct model_plan plan)
{
    plan = with_defaults(model, plan);
    uint64_t degree = plan.tensor_parallel;
    if (model->layers && plan.pipeline_parallel > model->layers)
        return arena_format("%" PRIu64 " layers cannot fill %" PRIu64 " pipeline stages",
                            model->layers, plan.pipeline_parallel);
    if (model->heads % degree)
        return arena_format("%" PRIu64 " attention heads do not divide among %" PRIu64 " GPUs",
                            model->heads, degree);
    if (model->kv_heads % degree && degree % model->kv_heads)
        return arena_format("%" PRIu64 " KV heads do not divide among %" PRIu64 " GPUs",
                            model->kv_heads, degree);
    return NULL;
}
