/* Each family has its own way to say which layers attend, how far back, and which have experts. */
#include <string.h>

#include "analyzer/memory.h"
#include "analyzer/model/families.h"
#include "common/rules.h"
#include "common/vocabulary.h"

#define LISTED_TYPES "layer_types|layers_block_type"

enum kind { FULL, WINDOW, STATE, ONLY_MLP, ONLY_EXPERTS };

/* The letters are those of hybrid_override_pattern, with A for its asterisk. */
static const char *const kind_names[] = {
    [FULL] = "full_attention|attention|A",
    [WINDOW] = "sliding_attention|chunked_attention",
    [STATE] = "linear_attention|mamba|M",
    [ONLY_MLP] = "mlp|-",
    [ONLY_EXPERTS] = "moe|E",
};

static enum kind named_kind(struct fields *fields, const char *name)
{
    for (size_t kind = 0; name && kind < VT_COUNT(kind_names); kind++)
        if (vt_glob(kind_names[kind], name))
            return (enum kind)kind;
    fields_fail(fields, name && *name ? arena_format("its layer type '%s' is unknown", name)
                                      : "it lists fewer layer types than layers");
    return FULL;
}

static bool attends_in_hybrid(const struct config *config, uint64_t layer)
{
    struct fields *fields = config->fields;
    if (config->traits & DELTA_NET)
        return (layer + 1) % field_needed(fields, "full_attention_interval") == 0;
    uint64_t period = field_or(fields, "attn_layer_period", 0);
    return period ? layer % period == field_or(fields, "attn_layer_offset", 0)
                  : field_lists(fields, "attn_layer_indices", layer);
}

static enum kind kind_of(const struct config *config, uint64_t layer)
{
    struct fields *fields = config->fields;
    const json_t *listed = field(fields, LISTED_TYPES);
    const char *letters = field_text(fields, "hybrid_override_pattern");
    if (config->traits & (BOTH_MIXERS | NO_ATTENTION))
        return config->traits & BOTH_MIXERS ? FULL : STATE;
    if (listed)
        return named_kind(fields, json_string_value(json_array_get(listed, layer)));
    if (letters) {
        char letter[2] = {layer < strlen(letters) ? letters[layer] : '\0'};
        return named_kind(fields, *letter == '*' ? "A" : letter);
    }
    if (config->traits & (MAMBA | MAMBA2 | DELTA_NET))
        return attends_in_hybrid(config, layer) ? FULL : STATE;
    uint64_t period = field_or(fields, "sliding_window_pattern", 0);
    if (period)
        return (layer + 1) % period ? WINDOW : FULL;
    return layer >= field_or(fields, "max_window_layers", 0) ? WINDOW : FULL;
}

static bool has_experts(const struct config *config, uint64_t layer)
{
    struct fields *fields = config->fields;
    uint64_t step = field_or(fields, "decoder_sparse_step|interleave_moe_layer_step", 1);
    uint64_t period = field_or(fields, "expert_layer_period", 1);
    return config->model->experts > 1 && step && period && (layer + 1) % step == 0 &&
           layer % period == field_or(fields, "expert_layer_offset", 0) &&
           layer >= field_or(fields, "first_k_dense_replace", 0) &&
           !field_lists(fields, "mlp_only_layers", layer);
}

static enum feed_forward feed_of(const struct config *config, uint64_t layer, enum kind kind)
{
    if (config->traits & (ONE_MIXER | NO_ATTENTION))
        return kind == ONLY_MLP ? FEED_DENSE : kind == ONLY_EXPERTS ? FEED_EXPERTS : FEED_NONE;
    return has_experts(config, layer) ? FEED_EXPERTS : FEED_DENSE;
}

void config_read_layers(struct config *config)
{
    struct model *model = config->model;
    struct fields *fields = config->fields;
    const char *letters = field_text(fields, "hybrid_override_pattern");
    size_t listed = letters ? strlen(letters) : json_array_size(field(fields, LISTED_TYPES));
    fields->defaults = arena_format("%s num_hidden_layers=%zu", fields->defaults, listed);
    model_set_layers(model, fields, "num_hidden_layers|n_layer|num_layers");

    uint64_t window = 0;
    if (config->traits & WINDOWS && field_or(fields, "use_sliding_window", 1))
        window = field_or(fields, "sliding_window", field_or(fields, "attention_chunk_size", 0));
    model->chunked = field_or(fields, "attention_chunk_size", 0);
    for (uint64_t i = 0; i < model->layers; i++) {
        struct model_layer *layer = &model->layer[i];
        enum kind kind = kind_of(config, i);
        if (kind == FULL || kind == WINDOW) {
            layer->attention = kind == WINDOW && window ? ATTENTION_WINDOW : ATTENTION_FULL;
            layer->kv_heads = model->kv_heads;
        }
        if (layer->attention == ATTENTION_WINDOW)
            model->window = window;
        layer->has_state = kind == STATE || config->traits & BOTH_MIXERS;
        if (layer->has_state && !model->state_bytes)
            fields_fail(fields, "it lists recurrent layers that its architecture does not have");
        config->feed[i] = feed_of(config, i, kind);
    }
}
