/* A model from a GGUF header. */
#include "analyzer/memory.h"
#include "analyzer/model/readers.h"
#include "common/rules.h"
#include "common/vocabulary.h"

/* What llama.cpp knows about an architecture, and its files do not say. */
static const struct architecture {
    const char *names;
    uint64_t period; /* all layers but each of this many use a window; 0 if none does */
    uint64_t window; /* unless the file states one */
    bool recurrent;  /* layers without KV heads have state */
} architectures[] = {
    {.names = "llama|mistral3|qwen2|qwen2moe|qwen2vl|qwen3|qwen3moe|qwen3vl|qwen3vlmoe|gemma|phi2|"
              "phi3|phimoe|gpt2|gptneox|falcon|starcoder|starcoder2|stablelm|command-r|olmo|olmoe|"
              "internlm2|granite|granitemoe|chatglm|glm4|glm4moe|deepseek|deepseek2|nemotron|deci|"
              "smollm3|seed_oss"},
    {.names = "gemma2", .period = 2, .window = 4096},
    {.names = "gpt-oss", .period = 2},
    {.names = "gemma3", .period = 6},
    {.names = "cohere2|olmo2", .period = 4},
    {.names = "llama4", .period = 4, .window = 8192},
    {.names = "mamba|mamba2|jamba|granitehybrid|nemotron_h|nemotron_h_moe|qwen3next|qwen35|"
              "qwen35moe",
     .recurrent = true},
};

/* The pattern is a period, or says it for each layer. */
static bool uses_window(struct fields *fields, uint64_t usual_period, uint64_t layer)
{
    const char *key = "attention.sliding_window_pattern";
    uint64_t value = field_of_layer(fields, key, layer, usual_period);
    return value && (json_is_array(field(fields, key)) || (layer + 1) % value);
}

static void read_layers(struct model *model, struct fields *fields,
                        const struct architecture *architecture)
{
    model_set_layers(model, fields, "block_count");
    uint64_t draft = field_or(fields, "nextn_predict_layers", 0); /* these get no cache */
    model->draft_layers = draft < model->layers ? draft : 0;
    model->layers -= model->draft_layers;
    uint64_t window = field_or(fields, "attention.sliding_window", architecture->window);
    uint64_t interval = vt_glob("qwen3next|qwen35*", model->architecture)
                            ? field_or(fields, "full_attention_interval", 4)
                            : 1;
    for (uint64_t i = 0; i < model->layers; i++) {
        struct model_layer *layer = &model->layer[i];
        uint64_t heads = field_of_layer(fields, "attention.head_count", i, 0);
        if (interval && (i + 1) % interval == 0)
            layer->kv_heads = field_of_layer(fields, "attention.head_count_kv", i, heads);
        bool slides =
            architecture->period && window && uses_window(fields, architecture->period, i);
        if (layer->kv_heads)
            layer->attention = slides ? ATTENTION_WINDOW : ATTENTION_FULL;
        if (layer->attention == ATTENTION_WINDOW)
            model->window = window;
        /* Nemotron's layers without attention are either state or an MLP. */
        layer->has_state = architecture->recurrent && !layer->kv_heads &&
                           !(vt_glob("nemotron_h*", model->architecture) &&
                             field_of_layer(fields, "feed_forward_length", i, 0));
        uint64_t width = field_of_layer(fields, "feed_forward_length", i, 0);
        model->mlp_width = width > model->mlp_width ? width : model->mlp_width;
        model->heads = heads > model->heads ? heads : model->heads;
        model->kv_heads = layer->kv_heads > model->kv_heads ? layer->kv_heads : model->kv_heads;
    }
}

static void read_cache(struct model *model, struct fields *fields, bool recurrent)
{
    if (recurrent) {
        struct state_shape shape = {
            field_needed(fields, "ssm.inner_size"), field_or(fields, "ssm.group_count", 0),
            field_needed(fields, "ssm.state_size"), field_needed(fields, "ssm.conv_kernel")};
        model_set_state(model, shape, sizeof(float), sizeof(float));
    }
    if (!model->heads) {
        if (!recurrent || model->kv_heads)
            fields_fail(fields, "it does not state its number of attention heads");
        return;
    }
    uint64_t usual = field_needed(fields, "embedding_length") / model->heads;
    /* Older conversions of an MLA model lack this key, and cache every head in full. */
    model->latent = field(fields, "attention.key_length_mla");
    model->key_size = field_or(fields, "attention.key_length", usual);
    if (!model->key_size)
        fields_fail(fields, "its numbers of heads and its head size do not go together");
    model->value_size = model->latent ? 0 : field_or(fields, "attention.value_length", usual);
}

static void take_weights(struct model *model, const uint64_t *totals)
{
    uint64_t bytes = totals[VT_TOTAL_BYTES], input = totals[VT_TOTAL_INPUT_BYTES];
    double bits = model->file_bits = 8 * (double)bytes / (double)totals[VT_TOTAL_ELEMENTS];
    model->parameters = totals[VT_TOTAL_ELEMENTS];
    model->quantized = bits < 16;
    model->precision = arena_format("%.1f bits", bits);
    /* llama.cpp looks tokens up on the CPU, so only a tied output layer puts them on the GPU. */
    model->output_bytes = totals[VT_TOTAL_OUTPUT_BYTES] ? totals[VT_TOTAL_OUTPUT_BYTES] : input;
    model->weight_bytes = bytes - (totals[VT_TOTAL_OUTPUT_BYTES] && input < bytes ? input : 0);
    model->expert_bytes = totals[VT_TOTAL_EXPERT_BYTES];
}

void model_read_gguf(struct model *model, struct fields *fields, const uint64_t *totals)
{
    const char *name = field_text(fields, "general.architecture");
    const struct architecture *architecture = NULL;
    for (size_t i = 0; name && i < VT_COUNT(architectures); i++)
        if (vt_glob(architectures[i].names, name))
            architecture = &architectures[i];
    if (!architecture) {
        fields_fail(fields, name ? arena_format("its architecture '%s' is unknown", name)
                                 : "it does not state its architecture");
        return;
    }
    if (!totals[VT_TOTAL_BYTES] || !totals[VT_TOTAL_ELEMENTS]) {
        fields_fail(fields, "it holds no tensors");
        return;
    }
    model->vocabulary = field_or(fields, "vocabulary", 0);
    fields->prefix = arena_format("%s.", name);
    model->architecture = name;
    model->gguf = true;
    model->dtype_bytes = 2;
    model->max_context = field_or(fields, "context_length", 0);
    model->experts = field_or(fields, "expert_count", 0);
    model->experts_used = field_or(fields, "expert_used_count", 0);
    model->hidden = field_or(fields, "embedding_length", 0);
    model->mlp_width = model->experts_used * field_or(fields, "expert_feed_forward_length", 0);
    read_layers(model, fields, architecture);
    read_cache(model, fields, architecture->recurrent);
    take_weights(model, totals);
}
