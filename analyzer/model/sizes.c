/* A model's memory on each GPU, rounded as vLLM and llama.cpp round it. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyzer/memory.h"
#include "analyzer/model/readers.h"

#define VLLM_BLOCK_TOKENS 64
#define EARLY_VLLM_BLOCK_TOKENS 16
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
    if (!plan.block_tokens)
        plan.block_tokens = plan.early_vllm ? EARLY_VLLM_BLOCK_TOKENS : VLLM_BLOCK_TOKENS;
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

enum kind { FULL, WINDOW, STATE, KINDS };

/* What one GPU caches, by kind of layer. */
struct demand {
    uint64_t layers[KINDS];
    double bytes[KINDS]; /* in all those layers: for a token or, of state, for a sequence */
};

static struct demand demand_of(const struct model *model, struct model_plan plan, uint64_t stage)
{
    uint64_t first = 0;
    for (uint64_t before = 0; before < stage; before++)
        first += layers_of_stage(model, plan.pipeline_parallel, before);
    struct demand demand = {0};
    for (uint64_t i = 0; i < layers_of_stage(model, plan.pipeline_parallel, stage); i++) {
        const struct model_layer *layer = &model->layer[first + i];
        if (layer->attention) {
            /* With fewer KV heads than GPUs, each GPU keeps a copy of one. */
            uint64_t heads = round_up(layer->kv_heads, plan.tensor_parallel) / plan.tensor_parallel;
            bool frees =
                layer->attention == ATTENTION_WINDOW && !(model->chunked && plan.early_vllm);
            demand.layers[frees ? WINDOW : FULL]++;
            demand.bytes[frees ? WINDOW : FULL] += (double)heads * plan.kv_element_bytes *
                                                   (double)(model->key_size + model->value_size);
        }
        if (layer->has_state) {
            demand.layers[STATE]++;
            demand.bytes[STATE] += (double)model->state_bytes / (double)plan.tensor_parallel;
        }
    }
    return demand;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static double llama_cpp_sequence(const struct model *model, struct model_plan plan,
                                 const struct demand *demand, uint64_t tokens)
{
    uint64_t windowed = smaller(tokens, model->window + plan.batch_tokens);
    return demand->bytes[FULL] * (double)round_up(tokens, LLAMA_CPP_BLOCK_TOKENS) +
           demand->bytes[WINDOW] * (double)round_up(windowed, LLAMA_CPP_BLOCK_TOKENS) +
           demand->bytes[STATE];
}

/* vLLM cuts the layers into groups of one size and one kind, and pads the last of each kind. */
static uint64_t vllm_group_layers(const struct demand *demand, bool early)
{
    uint64_t fewest = UINT64_MAX, most = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        fewest = demand->layers[kind] ? smaller(fewest, demand->layers[kind]) : fewest;
        most = demand->layers[kind] > most ? demand->layers[kind] : most;
    }
    return !early && 2 * most < 3 * fewest ? most : fewest;
}

/* Every layer takes pages of one size, so a block of tokens grows until a state fits in one. */
static double vllm_sequence(const struct model *model, struct model_plan plan,
                            const struct demand *demand, uint64_t tokens)
{
    uint64_t attending = demand->layers[FULL] + demand->layers[WINDOW];
    /* Prefix caching keeps the previous state too, and a checkpoint from within a prompt. */
    uint64_t pages[KINDS] = {[STATE] = plan.early_vllm ? 1 : 3};
    if (!attending)
        return demand->bytes[STATE] * (double)pages[STATE];
    double token = (demand->bytes[FULL] + demand->bytes[WINDOW]) / (double)attending;
    uint64_t block = plan.block_tokens;
    if (demand->layers[STATE])
        block = round_up(
            model_whole(ceil(demand->bytes[STATE] / (double)demand->layers[STATE] / token)), block);
    uint64_t steps = plan.early_vllm ? 1 : plan.pipeline_parallel + 1;
    uint64_t reach = model->window + steps * plan.batch_tokens - !model->chunked;
    pages[FULL] = round_up(tokens, block) / block;
    /* A sliding window may start in the middle of a block, which takes one more. */
    pages[WINDOW] = round_up(smaller(tokens, reach), block) / block + !model->chunked;

    uint64_t group = vllm_group_layers(demand, plan.early_vllm);
    double bytes = 0;
    for (int kind = 0; kind < KINDS; kind++)
        bytes += (double)round_up(demand->layers[kind], group) * (double)pages[kind] *
                 (double)block * token;
    return bytes;
}

uint64_t model_token_bytes(const struct model *model, struct model_plan plan)
{
    plan = with_defaults(model, plan);
    double fullest = 0;
    for (uint64_t stage = 0; stage < plan.pipeline_parallel; stage++) {
        struct demand demand = demand_of(model, plan, stage);
        fullest = fmax(fullest, demand.bytes[FULL] + demand.bytes[WINDOW]);
    }
    return model_whole(fullest);
}

uint64_t model_cache_per_gpu(const struct model *model, struct model_plan plan, uint64_t tokens,
                             uint64_t sequences)
{
    plan = with_defaults(model, plan);
    double fullest = 0;
    for (uint64_t stage = 0; stage < plan.pipeline_parallel; stage++) {
        struct demand demand = demand_of(model, plan, stage);
        fullest = fmax(fullest, (model->gguf ? llama_cpp_sequence
                                             : vllm_sequence)(model, plan, &demand, tokens));
    }
    return model_whole(fullest * (double)sequences);
}

bool model_is_early_vllm(const char *version)
{
    return version && strverscmp(version, "0.11") < 0;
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
