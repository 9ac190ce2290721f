#include "tests/support/models.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_TENSORS 512
#define GGUF_ALIGNMENT 32

enum { GGUF_UINT32 = 4, GGUF_INT32 = 5, GGUF_FLOAT32 = 6, GGUF_STRING = 8, GGUF_ARRAY = 9 };

static const struct type {
    const char *name;
    uint32_t ggml;
    double bytes;
} types[] = {{"F32", 0, 4},  {"F16", 1, 2},  {"Q8_0", 8, 34 / 32.0}, {"Q4_K", 12, 144 / 256.0},
             {"I32", 26, 4}, {"BF16", 30, 2}};

struct tensor {
    const char *name;
    const struct type *type;
    uint64_t shape[4], bytes;
    unsigned dimensions;
};

static struct tensor parse_tensor(char *text)
{
    struct tensor tensor = {.name = strsep(&text, ":"), .type = types};
    uint64_t elements = 1;
    for (char *shape = strsep(&text, ":"); shape;)
        elements *= tensor.shape[tensor.dimensions++] = strtoull(strsep(&shape, "x"), NULL, 10);
    while (text && strcmp(tensor.type->name, text) != 0)
        assert_true(++tensor.type < types + COUNT(types));
    tensor.bytes = (uint64_t)((double)elements * tensor.type->bytes);
    return tensor;
}

static size_t parse_tensors(const char *list, unsigned layers, struct tensor *tensors)
{
    size_t count = 0;
    for (char *rest = (char *)format_text("%s", list); rest && *rest;) {
        struct tensor tensor = parse_tensor(strsep(&rest, " "));
        const char *mark = strchr(tensor.name, '#');
        for (unsigned layer = 0; layer < (mark ? layers : 1); layer++) {
            assert_true(count < MAX_TENSORS);
            tensors[count++] = tensor;
            if (mark)
                tensors[count - 1].name = format_text("%.*s%u%s", (int)(mark - tensor.name),
                                                      tensor.name, layer, mark + 1);
        }
    }
    return count;
}

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    return file;
}

static void close_with_hole(FILE *file, uint64_t bytes)
{
    fflush(file);
    assert_int_equal(ftruncate(fileno(file), ftell(file) + (off_t)bytes), 0);
    fclose(file);
}

void write_config(const char *folder, const char *fields)
{
    mkdir(folder, 0777);
    FILE *file = create(format_text("%s/config.json", folder));
    for (const char *c = format_text("{%s}\n", fields); *c; c++)
        fputc(*c == '\'' ? '"' : *c, file);
    fclose(file);
}

static void put(FILE *file, uint64_t number, size_t bytes)
{
    fwrite(&number, bytes, 1, file);
}

static void put_text(FILE *file, const char *text)
{
    put(file, strlen(text), 8);
    fputs(text, file);
}

void write_safetensors(const char *path, const char *list)
{
    struct tensor tensors[MAX_TENSORS];
    size_t count = parse_tensors(list, 0, tensors);
    json_t *header = json_pack("{s{ss}}", "__metadata__", "format", "pt");
    json_int_t offset = 0;
    for (const struct tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_t *shape = json_array();
        for (unsigned i = 0; i < tensor->dimensions; i++)
            json_array_append_new(shape, json_integer((json_int_t)tensor->shape[i]));
        json_int_t end = offset + (json_int_t)tensor->bytes;
        json_object_set_new(header, tensor->name,
                            json_pack("{ss so s[II]}", "dtype", tensor->type->name, "shape", shape,
                                      "data_offsets", offset, end));
        offset = end;
    }
    FILE *file = create(path);
    put_text(file, json_dumps(header, JSON_COMPACT));
    close_with_hole(file, (uint64_t)offset);
}

/* One of the three arrays of a SentencePiece vocabulary that spells any text byte by byte. */
static void put_vocabulary(FILE *file, const char *key, unsigned count)
{
    enum { NORMAL_TOKEN = 1, BYTE_TOKEN = 6, FIRST_BYTE = 3 };
    bool texts = strstr(key, ".tokens"), kinds = strstr(key, ".token_type");
    put(file, GGUF_ARRAY, 4);
    put(file, texts ? GGUF_STRING : kinds ? GGUF_INT32 : GGUF_FLOAT32, 4);
    put(file, count, 8);
    for (unsigned id = 0; id < count; id++) {
        bool is_byte = id - FIRST_BYTE < 256;
        char text[16];
        snprintf(text, sizeof text, is_byte ? "<0x%02X>" : "t%u", is_byte ? id - FIRST_BYTE : id);
        if (texts)
            put_text(file, text);
        else
            put(file, !kinds ? 0 : is_byte ? BYTE_TOKEN : NORMAL_TOKEN, 4);
    }
}

static void put_key(FILE *file, char *value)
{
    const char *key = strsep(&value, "=");
    put_text(file, key);
    if (*value == '*') {
        put_vocabulary(file, key, (unsigned)atoi(value + 1));
    } else if (!isdigit((unsigned char)*value)) {
        put(file, GGUF_STRING, 4);
        put_text(file, value);
    } else if (strchr(value, '.')) {
        put(file, GGUF_FLOAT32, 4);
        fwrite(&(float){strtof(value, NULL)}, sizeof(float), 1, file);
    } else {
        int commas = count_of(value, ",");
        if (commas)
            put(file, GGUF_ARRAY, 4);
        put(file, GGUF_UINT32, 4);
        if (commas)
            put(file, (uint64_t)commas + 1, 8);
        while (value)
            put(file, strtoull(strsep(&value, ","), NULL, 10), 4);
    }
}

static uint64_t aligned(uint64_t bytes)
{
    return (bytes + GGUF_ALIGNMENT - 1) / GGUF_ALIGNMENT * GGUF_ALIGNMENT;
}

void write_gguf(const char *path, const char *keys, const char *list, unsigned layers)
{
    struct tensor tensors[MAX_TENSORS];
    size_t count = parse_tensors(list, layers, tensors);
    FILE *file = create(path);
    fputs("GGUF", file);
    put(file, 3, 4);
    put(file, count, 8);
    put(file, (uint64_t)count_of(keys, "="), 8);
    for (char *rest = (char *)format_text("%s", keys); rest;)
        put_key(file, strsep(&rest, " "));
    uint64_t offset = 0;
    for (const struct tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        put_text(file, tensor->name);
        put(file, tensor->dimensions, 4);
        for (unsigned i = 0; i < tensor->dimensions; i++)
            put(file, tensor->shape[i], 8);
        put(file, tensor->type->ggml, 4);
        put(file, offset, 8);
        offset += aligned(tensor->bytes);
    }
    uint64_t end = (uint64_t)ftell(file);
    close_with_hole(file, aligned(end) - end + offset);
}
