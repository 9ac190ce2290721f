/* An input is a model's folder, its files divided by a line of four dashes. They are the parts of a
 * GGUF, or else config.json, two safetensors headers and their index. */
#include <string.h>

#include "tests/fuzz/harness.h"
#include "tests/fuzz/mutator.h"

#define DIVIDER "\n----\n"

static const char *const questions[] = {
    "--gpu 4090",
    "--gpu H100 --tp 2 --pp 2 --kv-type fp8 -c 32k -n 64 --vllm 0.10.2 --format json",
    "--gpu 8GB --precision q4_k_m --kv-type q8_0 --link 25 --bandwidth 500",
    "--precision int4 --tp 8 -c 16m -n 1048576 --batch-tokens 8k",
};

void invent_line(FILE *out)
{
    static const char *const forms[] = {
        "N", "N", "N", "\"W\"", "true", "[N,N]", "[\"W\",\"W\"]", "{\n\"W\":N,\n\"W\":\"W\"}"};
    for (const char *c = arena_format("\"W\":%s,\n", forms[choose(VT_COUNT(forms))]); *c; c++)
        if (*c == 'N' || *c == 'W')
            (*c == 'N' ? write_number : write_word)(out);
        else
            fputc(*c, out);
}

static void write_part(const char *name, const uint8_t *data, size_t bytes)
{
    uint64_t length = bytes;
    uint8_t *counted = arena_alloc(sizeof length + bytes);
    memcpy(mempcpy(counted, &length, sizeof length), data, bytes);
    if (strstr(name, "2.safetensors") && bytes && *data == '{')
        write_file(name, counted, sizeof length + bytes);
    else
        write_file(name, data, bytes);
}

void fuzz(const uint8_t *data, size_t bytes)
{
    static const char *const whole[] = {"m.gguf", NULL};
    static const char *const split[] = {"m-00001-of-00002.gguf", "m-00002-of-00002.gguf", NULL};
    static const char *const hub[] = {"config.json", "model-00001-of-00002.safetensors",
                                      "model-00002-of-00002.safetensors",
                                      "model.safetensors.index.json", NULL};
    const char *const *name = *data != 'G'                                    ? hub
                              : memmem(data, bytes, DIVIDER, strlen(DIVIDER)) ? split
                                                                              : whole;
    for (const uint8_t *end = data + bytes, *next; *name && data; name++) {
        next = memmem(data, (size_t)(end - data), DIVIDER, strlen(DIVIDER));
        write_part(*name, data, (size_t)((next ? next : end) - data));
        data = next ? next + strlen(DIVIDER) : NULL;
    }
    for (size_t i = 0; i < VT_COUNT(questions); i++)
        if (run_words(&fit_command, arena_format(". %s", questions[i])) && i == 0)
            break;
}
