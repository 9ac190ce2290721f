#include "common/survey/tokens.h"

#include <string.h>

#include "common/input_limits.h"
#include "common/rules.h"

#define DIGITS "0123456789"

static bool is_among(int byte, const char *set)
{
    return byte > 0 && strchr(set, byte);
}

static int skip_space(struct vt_tokens *tokens)
{
    while (is_among(vt_input_peek(&tokens->input), " \t\r\n"))
        tokens->lines += vt_input_byte(&tokens->input) == '\n';
    return vt_input_peek(&tokens->input);
}

static void keep(struct vt_tokens *tokens, size_t *length, int byte)
{
    if (*length + 1 < sizeof tokens->text)
        tokens->text[(*length)++] = (char)(byte < 0x7f ? byte : '?');
    tokens->text[*length] = '\0';
}

static enum vt_token string(struct vt_tokens *tokens)
{
    size_t length = 0;
    for (int byte; (byte = vt_input_byte(&tokens->input)) != '"';) {
        if (byte < ' ')
            return VT_TOKEN_INVALID;
        if (byte == '\\')
            byte = vt_input_byte(&tokens->input) == '/' ? '/' : '?';
        keep(tokens, &length, byte);
    }
    if (skip_space(tokens) != ':')
        return VT_TOKEN_STRING;
    vt_input_byte(&tokens->input);
    return VT_TOKEN_KEY;
}

bool vt_tokens_open(struct vt_tokens *tokens, struct vt_survey *survey, const char *path,
                    unsigned most_mib)
{
    if (!vt_input_open(&tokens->input, survey, path, most_mib * VT_MIB))
        return false;
    if (vt_input_peek(&tokens->input) == 0xef) /* a byte order mark */
        vt_input_skip(&tokens->input, 3);
    if (tokens->input.file_bytes <= tokens->input.limit)
        return true;
    vt_input_close(&tokens->input);
    return vt_survey_fail(survey, "%s is larger than %u MiB", tokens->input.name, most_mib);
}

bool vt_tokens_fail(const struct vt_tokens *tokens, struct vt_survey *survey)
{
    if (tokens->depth > VT_LIMIT_JSON_LEVELS)
        return vt_survey_fail(survey, "%s is nested more than %d levels deep", tokens->input.name,
                              VT_LIMIT_JSON_LEVELS);
    return vt_survey_fail(survey, "%s is not valid JSON (line %u)", tokens->input.name,
                          tokens->lines + 1);
}

enum vt_token vt_tokens_next(struct vt_tokens *tokens)
{
    size_t length = 0;
    tokens->text[0] = '\0';
    if (skip_space(tokens) < 0)
        return tokens->depth ? VT_TOKEN_INVALID : VT_TOKEN_END;
    int byte = vt_input_byte(&tokens->input);
    if (byte == '"')
        return string(tokens);
    keep(tokens, &length, byte);
    if (is_among(byte, "{}[],")) {
        tokens->depth += is_among(byte, "{[") - is_among(byte, "}]");
        return tokens->depth < 0 || tokens->depth > VT_LIMIT_JSON_LEVELS ? VT_TOKEN_INVALID
                                                                         : VT_TOKEN_MARK;
    }
    while ((byte = vt_input_peek(&tokens->input)) > ' ' && !is_among(byte, "{}[],:\""))
        keep(tokens, &length, vt_input_byte(&tokens->input));
    const char *text = tokens->text;
    bool is_number = is_among(*text, "-" DIGITS) && strspn(text, DIGITS "+-.eE") == length;
    return is_number || vt_glob("true|false|null|NaN|Infinity|-Infinity", text) ? VT_TOKEN_WORD
                                                                                : VT_TOKEN_INVALID;
}
