/* A model from a Hugging Face config.json and the totals of its safetensors headers. */
#include <string.h>

#include "analyzer/memory.h"
#include "analyzer/model/families.h"
#include "common/rules.h"

static void read_attention(struct config *config)
{
    struct model *model = config->model;
    struct fields *fields = config->fields;
    model->heads = field_needed(fields, "num_attention_heads|n_head");
    model->latent = config->traits & LATENT;
    if (model->latent) {
        model->kv_heads = 1;
        model->key_size =
            field_needed(fields, "kv_lora_rank") + field_needed(fields, "qk_rope_head_dim");
        return;
    }
    bool single =
        field_or(fields, "multi_query", 0) && !field_or(fields, "new_decoder_architecture", 0);
    model->kv_heads =
        single ? 1 : field_or(fields, "num_key_value_heads|num_kv_heads", model->heads);
    model->key_size = model->value_size =
        field_or(fields, "head_dim|attention_head_dim", config->hidden / model->heads);
    if (!model->kv_heads || model->heads % model->kv_heads || !model->key_size)
        fields_fail(fields, "its numbers of heads and its head size do not go together");
}

static void read_state(struct config *config)
{
    struct fields *fields = config->fields;
    struct state_shape *state = &config->state;
    state->kernel = field_needed(fields, "conv_kernel|mamba_d_conv|linear_conv_kernel_dim");
    state->size =
        field_needed(fields, "state_size|mamba_d_state|ssm_state_size|linear_key_head_dim");
    if (!(config->traits & MAMBA))
        state->groups = field_needed(fields, "n_groups|mamba_n_groups|linear_num_key_heads");
    if (field(fields, "mamba_head_dim|linear_value_head_dim"))
        state->inner = field_needed(fields, "mamba_num_heads|linear_num_value_heads") *
                       field_needed(fields, "mamba_head_dim|linear_value_head_dim");
    else if (!(state->inner = field_or(fields, "mamba_d_ssm", 0)))
        state->inner = config->hidden * field_needed(fields, "expand|mamba_expand");
    const char *type = field_text(fields, "mamba_ssm_cache_dtype|mamba_ssm_dtype");
    bool wide = type ? strcmp(type, "float32") == 0 : config->traits & WIDE_STATE;
    unsigned bytes = config->model->dtype_bytes;
    model_set_state(config->model, *state, bytes, wide ? sizeof(float) : bytes);
}

/* YaRN stretches a context that the model states as it was trained. */
static uint64_t max_context(struct fields *fields)
{
    uint64_t stated = field_or(fields, "max_position_embeddings|n_positions|seq_length", 0);
    struct fields rope = {.object = field(fields, "rope_scaling|rope_parameters")};
    const char *type = field_text(&rope, "rope_type|type");
    double factor = json_number_value(field(&rope, "factor"));
    if (!type || strcmp(type, "yarn") != 0 || factor < 1 || factor > 1024)
        return stated;
    uint64_t stretched =
        model_whole(factor * (double)field_or(&rope, "original_max_position_embeddings", stated));
    return stretched > stated ? stretched : stated;
}

/* The bits that a quantized weight takes, with its share of the scales; 0 if that is not known. */
static double quantized_bits(struct fields *quantization, const char *method)
{
    if (vt_glob("fp8|fbgemm_fp8|FP8*", method))
        return 8;
    if (vt_glob("mxfp4|NVFP4", method))
        return *method == 'm' ? 4.25 : 4.5;
    if (strcmp(method, "bitsandbytes") == 0)
        return field_or(quantization, "load_in_4bit", 0) ? 4.5 : 8;
    json_t *groups = (json_t *)field(quantization, "config_groups");
    struct fields weights = *quantization;
    if (json_object_size(groups) == 1)
        weights.object =
            json_object_get(json_object_iter_value(json_object_iter(groups)), "weights");
    double bits = (double)field_or(&weights, "bits|w_bit|num_bits", 0);
    double group = json_number_value(field(&weights, "group_size|q_group_size"));
    if (weights.problem || bits > 16)
        return 0;
    return bits && group >= 1 ? bits + (16 + bits) / group : bits; /* a scale and a zero point */
}

static void estimate_weights(struct config *config, struct parameters count,
                             struct fields *quantization)
{
    struct model *model = config->model;
    double plain = model->dtype_bytes, packed = plain;
    if (model->quantized && !(packed = quantized_bits(quantization, model->precision) / 8))
        fields_fail(config->fields,
                    arena_format("its weights cannot be sized: there are no safetensors headers, "
                                 "and the quantization '%s' is unknown",
                                 model->precision));
    bool only_experts = strcmp(model->precision, "mxfp4") == 0;
    model->weights_estimated = true;
    model->input_bytes = model->output_bytes = model_whole(count.input * plain);
    model->expert_bytes = model_whole(count.experts * packed);
    model->weight_bytes = model_whole(count.rest * (only_experts ? plain : packed)) +
                          model->expert_bytes + model->input_bytes * (model->tied ? 1 : 2);
}

static void take_weights(struct model *model, struct parameters count, const uint64_t *totals)
{
    /* Engines load unquantized weights in their own type, whatever the files hold. */
    double scale = 1;
    if (!model->quantized && totals[VT_TOTAL_ELEMENTS])
        scale =
            (double)totals[VT_TOTAL_ELEMENTS] * model->dtype_bytes / (double)totals[VT_TOTAL_BYTES];
    uint64_t bytes = totals[VT_TOTAL_BYTES], output = totals[VT_TOTAL_OUTPUT_BYTES];
    if (model->tied && totals[VT_TOTAL_INPUT_BYTES] && output < bytes)
        bytes -= output; /* stored twice, loaded once */
    model->weight_bytes = model_whole((double)bytes * scale + 0.5);
    model->expert_bytes = model_whole((double)totals[VT_TOTAL_EXPERT_BYTES] * scale);
    model->input_bytes = model->output_bytes = model_whole(count.input * model->dtype_bytes);
    if (!model->quantized)
        model->parameters = model->weight_bytes / model->dtype_bytes;
}

static void read_weights(struct config *config, struct fields *top, const uint64_t *totals)
{
    struct model *model = config->model;
    struct fields *fields = config->fields;
    const char *const keys = "quantization_config|compression_config";
    struct fields quantization = {.object =
                                      field(top, keys) ? field(top, keys) : field(fields, keys)};
    model->quantized = json_object_size(quantization.object);
    model->precision =
        field_text(field(top, "dtype|torch_dtype") ? top : fields, "dtype|torch_dtype");
    if (model->quantized)
        model->precision = field_text(&quantization, "quant_algo|quant_method");
    if (!model->precision || (!model->quantized && !vt_glob("*float16", model->precision)))
        model->precision = model->quantized ? "quantized" : "16-bit";
    model->tied =
        field_or(fields, "tie_word_embeddings", field_or(top, "tie_word_embeddings", false));

    struct parameters count = config_count_parameters(config);
    model->parameters =
        model_whole(count.input + (model->tied ? 0 : count.output) + count.experts + count.rest);
    if (totals[VT_TOTAL_BYTES])
        take_weights(model, count, totals);
    else
        estimate_weights(config, count, &quantization);
    model->encoders_missing = model->weights_estimated && field(top, "vision_config|audio_config");
}

void model_read_config(struct model *model, struct fields *top, const uint64_t *totals)
{
    const json_t *nested = field(top, "text_config|llm_config|language_config");
    struct fields fields = {.object = json_is_object(nested) ? nested : top->object};
    model->architecture = field_text(field(&fields, "model_type") ? &fields : top, "model_type");
    if (!model->architecture || !*model->architecture) {
        fields_fail(top, "its model_type is empty");
        return;
    }
    const struct family *family = family_of(model->architecture, json_is_object(nested));
    if (!family) {
        fields_fail(top, arena_format("its architecture '%s' is unknown", model->architecture));
        return;
    }
    fields.defaults = family->defaults;
    struct config config = {.model = model, .fields = &fields, .traits = family->traits};
    config.hidden = field_needed(&fields, "hidden_size|n_embd");
    model->dtype_bytes = 2; /* servers load even a float32 checkpoint in 16 bits */
    model->max_context = max_context(&fields);
    model->experts = field_or(&fields, "num_local_experts|num_experts|n_routed_experts", 0);
    if (model->experts > 1)
        model->experts_used = field_needed(&fields, "num_experts_per_tok|experts_per_token");
    if (!(config.traits & NO_ATTENTION))
        read_attention(&config);
    if (config.traits & (MAMBA | MAMBA2 | DELTA_NET))
        read_state(&config);
    config_read_layers(&config);
    read_weights(&config, top, totals);
    fields_fail(top, fields.problem);
}
