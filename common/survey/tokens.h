/* Splits JSON into tokens without parsing it: a JSON library has no place in the shim's host. */
#ifndef VT_SURVEY_TOKENS_H
#define VT_SURVEY_TOKENS_H

#include "common/survey/input.h"

enum vt_token {
    VT_TOKEN_END,
    VT_TOKEN_INVALID,
    VT_TOKEN_MARK, /* a bracket, a brace or a comma */
    VT_TOKEN_KEY,  /* with its colon */
    VT_TOKEN_STRING,
    VT_TOKEN_WORD, /* a number, true, false, null, or Python's NaN and Infinity */
};

struct vt_tokens {
    struct vt_input input;
    unsigned lines; /* how many have ended */
    int depth;
    char text[1024]; /* cut to fit; escapes and bytes beyond ASCII become '?' */
};

/* For a file that is all JSON. */
bool vt_tokens_open(struct vt_tokens *tokens, struct vt_survey *survey, const char *path,
                    unsigned most_mib);
enum vt_token vt_tokens_next(struct vt_tokens *tokens);
/* After VT_TOKEN_INVALID: says why, and returns false. */
bool vt_tokens_fail(const struct vt_tokens *tokens, struct vt_survey *survey);

#endif
