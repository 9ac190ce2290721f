/* The architectures whose config.json we can read, and the steps of reading one. */
#ifndef VT_FAMILIES_H
#define VT_FAMILIES_H

#include "analyzer/model/readers.h"

enum trait {
    PLAIN_MLP = 1,         /* two matrices, not the three of a gated one */
    LEARNED_POSITIONS = 2, /* an embedding for each position */
    WINDOWS = 4,           /* sliding_window is in force */
    LATENT = 8,            /* MLA */
    MAMBA = 16,
    MAMBA2 = 32,
    DELTA_NET = 64,     /* linear attention, with a gate on the full attention too */
    NO_ATTENTION = 128, /* and no MLP either */
    ONE_MIXER = 256,    /* a layer is attention, state or an MLP, and never two of them */
    BOTH_MIXERS = 512,  /* every layer has both attention and state */
    WIDE_STATE = 1024,  /* in 32 bits, unless it says otherwise */
};

struct family {
    const char *types; /* a pattern for model_type */
    unsigned traits;
    const char *defaults; /* for keys that a config.json may leave out */
};

/* `nested` is for the language model inside a multimodal one. NULL if the type is unknown. */
const struct family *family_of(const char *model_type, bool nested);

enum feed_forward { FEED_NONE, FEED_DENSE, FEED_EXPERTS };

struct config {
    struct model *model;
    struct fields *fields; /* of the language model */
    unsigned traits;
    uint64_t hidden;
    struct state_shape state;
    enum feed_forward feed[MAX_LAYERS];
};

/* config_layers.c: what each layer is made of. */
void config_read_layers(struct config *config);

/* config_parameters.c */
struct parameters {
    double input, output; /* the embeddings */
    double experts;
    double rest;
};
struct parameters config_count_parameters(const struct config *config);

#endif
