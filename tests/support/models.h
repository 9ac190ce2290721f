/* Writes model files. Their weights are holes, so that any size takes no room and no time. */
#ifndef VT_TEST_MODELS_H
#define VT_TEST_MODELS_H

#include "tests/support/harness.h"

/* Runs tests/programs/model_host.py under the shim; its words follow. */
#define MODEL_HOST \
    "$TRACE simgpu run --driver-only -- python3 -B $ROOT/tests/programs/model_host.py "

/* The fields of Llama 3 8B. */
#define LLAMA_3_8B                                                                              \
    "'model_type':'llama', 'torch_dtype':'bfloat16', 'vocab_size':128256, 'hidden_size':4096, " \
    "'intermediate_size':14336, 'num_hidden_layers':32, 'num_attention_heads':32, "             \
    "'num_key_value_heads':8, 'max_position_embeddings':8192"

/* The keys of a GGUF whose cache takes 2 layers x 2 x 2 heads x 64 x 2 bytes = 1 KiB a token. */
#define SMALL_GGUF                                                              \
    "general.architecture=llama llama.block_count=2 llama.context_length=4096 " \
    "llama.embedding_length=256 llama.attention.head_count=4 llama.attention.head_count_kv=2"

/* Makes the folder. `fields` is the inside of a JSON object, with ' for each ". */
void write_config(const char *folder, const char *fields);

/* `tensors` is a list of NAME:4x8 or NAME:4x8:TYPE, separated by blanks. The default is F32. */
void write_safetensors(const char *path, const char *tensors);

/* `keys` is a list of KEY=VALUE: text, a whole number, a real number, or whole numbers with commas.
 * For tokenizer.ggml.tokens, token_type and scores, *N stands for a vocabulary of N tokens.
 * A tensor with # in its name is repeated for each of `layers`. */
void write_gguf(const char *path, const char *keys, const char *tensors, unsigned layers);

#endif
