/* Counts a language model's matrices from its dimensions. Norms and biases are left out, but for
 * two norms a layer: together they are under a thousandth of any model. */
#include "analyzer/model/families.h"

#define DENSE_WIDTH "intermediate_size|ffn_dim|n_inner|ffn_hidden_size"

static double latent_attention(const struct config *config)
{
    struct fields *fields = config->fields;
    double hidden = (double)config->hidden, heads = (double)config->model->heads;
    double rank = (double)field_needed(fields, "kv_lora_rank");
    double query_rank = (double)field_or(fields, "q_lora_rank", 0);
    double plain = (double)field_needed(fields, "qk_nope_head_dim");
    double rotary = (double)field_needed(fields, "qk_rope_head_dim");
    double value = (double)field_needed(fields, "v_head_dim");
    double query = heads * (plain + rotary);
    return (query_rank ? query_rank * (hidden + query) : hidden * query) +
           hidden * (rank + rotary) + rank * heads * (plain + value) + heads * value * hidden;
}

static double attention(const struct config *config)
{
    const struct model *model = config->model;
    if (model->latent)
        return latent_attention(config);
    double query_sized = config->traits & DELTA_NET ? 3 : 2; /* query, output and a gate */
    return (double)config->hidden * (double)model->key_size *
           (query_sized * (double)model->heads + 2 * (double)model->kv_heads);
}

static double recurrence(const struct config *config)
{
    double hidden = (double)config->hidden, inner = (double)config->state.inner;
    double size = (double)config->state.size, shared = 2 * (double)config->state.groups * size;
    double common = hidden * (3 * inner + shared) + (inner + shared) * (double)config->state.kernel;
    if (config->traits & MAMBA) /* the step's rank is a sixteenth of the hidden size */
        return common + inner * (hidden / 8 + 3 * size);
    if (config->traits & DELTA_NET)
        return common + 2 * hidden * (double)field_needed(config->fields, "linear_num_value_heads");
    return common +
           hidden * (double)field_needed(config->fields, "mamba_n_heads|mamba_num_heads|num_heads");
}

static double mlp(const struct config *config, uint64_t width)
{
    return (config->traits & PLAIN_MLP ? 2 : 3) * (double)config->hidden * (double)width;
}

static void add_feed_forward(const struct config *config, enum feed_forward feed,
                             struct parameters *count)
{
    struct fields *fields = config->fields;
    uint64_t active = 0;
    if (feed == FEED_DENSE) {
        /* Where these two exist, intermediate_size is that of an expert. */
        active = field_or(fields, "shared_intermediate_size|intermediate_size_mlp", 0);
        if (!active)
            active = config->traits & PLAIN_MLP ? field_or(fields, DENSE_WIDTH, 4 * config->hidden)
                                                : field_needed(fields, DENSE_WIDTH);
        count->rest += mlp(config, active);
    } else if (feed == FEED_EXPERTS) {
        uint64_t width = field_needed(fields, "moe_intermediate_size|intermediate_size");
        uint64_t shared = field_or(fields,
                                   "shared_expert_intermediate_size|shared_intermediate_size|"
                                   "moe_shared_expert_intermediate_size",
                                   width * field_or(fields, "n_shared_experts", 0));
        double experts = (double)config->model->experts;
        count->experts += experts * mlp(config, width);
        count->rest += mlp(config, shared) + experts * (double)config->hidden;
        active = shared + config->model->experts_used * width;
    }
    if (config->model->mlp_width < active)
        config->model->mlp_width = active;
}

struct parameters config_count_parameters(const struct config *config)
{
    const struct model *model = config->model;
    double hidden = (double)config->hidden;
    struct parameters count = {.rest = hidden};
    config->model->hidden = config->hidden;
    config->model->vocabulary = field_needed(config->fields, "vocab_size");
    count.input = count.output = hidden * (double)model->vocabulary;
    if (config->traits & LEARNED_POSITIONS)
        count.rest += hidden * (double)model->max_context;
    for (uint64_t i = 0; i < model->layers; i++) {
        count.rest += 2 * hidden + (model->layer[i].attention ? attention(config) : 0) +
                      (model->layer[i].has_state ? recurrence(config) : 0);
        add_feed_forward(config, config->feed[i], &count);
    }
    return count;
}
