/* Copies a config.json, keeping its structure and its numbers. A trace holds no secrets, and
 * configurations have been published with access tokens in them, so most strings are emptied. */
#include <string.h>

#include "common/rules.h"
#include "common/survey/tokens.h"
#include "common/vocabulary.h"

#define MAX_CONFIG_BYTES (16 * VT_MIB)

static const char kept_strings[] = "model_type|dtype|*_dtype|quant_method|quant_algo|layer_types|"
                                   "layers_block_type|hybrid_override_pattern|rope_type|type";
/* Lists of modules and of labels can run to megabytes. */
static const char dropped_values[] = "ignore*|exclude*|*modules*|*2label|label2*|quantized_layers|"
                                     "dynamic|extra_config|tensor_storage";

/* Returns the last token of the value. */
static enum vt_token skip_value(struct vt_tokens *tokens)
{
    int depth = tokens->depth;
    enum vt_token token;
    do
        token = vt_tokens_next(tokens);
    while (token > VT_TOKEN_INVALID && tokens->depth > depth);
    return token;
}

static bool copy(struct vt_survey *survey, struct vt_tokens *tokens)
{
    bool keeps_strings = false, is_model = false;
    const char *text = tokens->text;
    for (enum vt_token token; (token = vt_tokens_next(tokens)) != VT_TOKEN_END;) {
        bool dropped = token == VT_TOKEN_KEY && vt_glob(dropped_values, text);
        if ((dropped ? skip_value(tokens) : token) == VT_TOKEN_INVALID)
            return vt_survey_fail(survey, "%s is not valid JSON (line %u)", tokens->input.name,
                                  tokens->lines + 1);
        bool fitted;
        if (dropped) {
            fitted = vt_survey_append(survey, "\"\":null");
        } else if (token == VT_TOKEN_KEY) {
            keeps_strings = vt_glob(kept_strings, text);
            is_model |= tokens->depth == 1 && strcmp(text, "model_type") == 0;
            fitted = vt_survey_append(survey, "\"%s\":", text);
        } else if (token == VT_TOKEN_STRING) {
            fitted = vt_survey_append(survey, "\"%s\"", keeps_strings ? text : "");
        } else if (token == VT_TOKEN_WORD) { /* the space keeps two in a row from merging */
            fitted =
                vt_survey_append(survey, "%s ", vt_glob("NaN|*Infinity", text) ? "null" : text);
        } else {
            keeps_strings &= *text != '}'; /* what follows belongs to an outer key */
            fitted = vt_survey_append(survey, "%s", text);
        }
        if (!fitted)
            return false;
    }
    return is_model || vt_survey_fail(survey, "%s names no model_type", tokens->input.name);
}

bool vt_survey_config(struct vt_survey *survey, const char *path)
{
    struct vt_tokens tokens = {0};
    if (!vt_input_open(&tokens.input, survey, path, MAX_CONFIG_BYTES))
        return false;
    if (vt_input_peek(&tokens.input) == 0xef) /* a byte order mark */
        vt_input_skip(&tokens.input, 3);
    bool copied = copy(survey, &tokens);
    vt_input_close(&tokens.input);
    return copied;
}
