/* Adds up the tensors in the headers of a folder's safetensors files. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/input_limits.h"
#include "common/map.h"
#include "common/rules.h"
#include "common/survey/tokens.h"
#include "common/vocabulary.h"

#define MAX_HEADER_BYTES (VT_LIMIT_SAFETENSORS_MIB * VT_MIB) /* of all the files together */

struct checkpoint {
    struct vt_survey *survey;
    const char *folder;
    uint64_t header_bytes, tensors;
    size_t files;
    uint64_t seen[VT_LIMIT_MODEL_FILES]; /* hashes of their names */
};

/* Reads {"dtype": ..., "shape": [...], "data_offsets": [start, end]}. */
static bool add_tensor(struct vt_survey *survey, struct vt_tokens *tokens)
{
    char name[sizeof tokens->text];
    memcpy(name, tokens->text, sizeof name);
    enum { OTHER, SHAPE, OFFSETS } field = OTHER;
    uint64_t elements = 1, start = 0, end = 0;
    unsigned offsets = 0;
    do {
        enum vt_token token = vt_tokens_next(tokens);
        if (token <= VT_TOKEN_INVALID)
            return false;
        if (token == VT_TOKEN_KEY)
            field = strcmp(tokens->text, "shape") == 0          ? SHAPE
                    : strcmp(tokens->text, "data_offsets") == 0 ? OFFSETS
                                                                : OTHER;
        uint64_t number = token == VT_TOKEN_WORD ? strtoull(tokens->text, NULL, 10) : 0;
        if (token == VT_TOKEN_WORD && field == OFFSETS)
            *(offsets++ ? &end : &start) = number;
        if (token == VT_TOKEN_WORD && field == SHAPE &&
            __builtin_mul_overflow(elements, number, &elements))
            return false;
    } while (tokens->depth > 1);
    return strcmp(name, "__metadata__") == 0 ||
           (offsets == 2 && start <= end &&
            vt_survey_add_tensor(survey, name, elements, end - start));
}

static bool add_header(struct checkpoint *checkpoint, struct vt_tokens *tokens)
{
    uint64_t bytes = vt_input_number(&tokens->input, sizeof bytes);
    if (bytes > MAX_HEADER_BYTES - checkpoint->header_bytes)
        return bytes < tokens->input.file_bytes &&
               vt_survey_fail(checkpoint->survey, "its safetensors headers are larger than %d MiB",
                              VT_LIMIT_SAFETENSORS_MIB);
    checkpoint->header_bytes += bytes;
    tokens->input.limit += bytes;
    if (vt_input_peek(&tokens->input) != '{')
        return false;
    for (enum vt_token token; (token = vt_tokens_next(tokens)) != VT_TOKEN_END;)
        if (token == VT_TOKEN_KEY
                ? !vt_survey_admit_tensors(checkpoint->survey, ++checkpoint->tensors) ||
                      !add_tensor(checkpoint->survey, tokens)
                : token != VT_TOKEN_MARK)
            return false;
    return true;
}

static bool add_file_once(struct checkpoint *checkpoint, const char *name)
{
    uint64_t hash = 1;
    for (const char *c = name; *c; c++)
        hash = vt_hash(hash, (unsigned char)*c);
    for (size_t i = checkpoint->files; i--;)
        if (checkpoint->seen[i] == hash)
            return true;
    char path[PATH_MAX];
    if (checkpoint->files == VT_LIMIT_MODEL_FILES)
        return vt_survey_fail(checkpoint->survey, "it has more than %d safetensors files",
                              VT_LIMIT_MODEL_FILES);
    if (!vt_path_join(path, checkpoint->folder, name))
        return vt_survey_fail(checkpoint->survey, "its safetensors files cannot be listed");
    checkpoint->seen[checkpoint->files++] = hash;

    struct vt_tokens tokens = {0};
    if (!vt_input_open(&tokens.input, checkpoint->survey, path, sizeof(uint64_t)))
        return false;
    bool added = add_header(checkpoint, &tokens);
    vt_input_close(&tokens.input);
    if (!added && !*checkpoint->survey->problem)
        vt_survey_fail(checkpoint->survey, "%s has no valid header", name);
    return added;
}

static bool add_indexed_files(struct checkpoint *checkpoint, const char *index)
{
    struct vt_tokens tokens = {0};
    if (!vt_tokens_open(&tokens, checkpoint->survey, index, VT_LIMIT_SAFETENSORS_MIB))
        return false;
    bool added = true;
    uint64_t listed = 0;
    for (enum vt_token token; added && (token = vt_tokens_next(&tokens)) != VT_TOKEN_END;) {
        if (token == VT_TOKEN_INVALID)
            added = vt_tokens_fail(&tokens, checkpoint->survey);
        else if (token == VT_TOKEN_STRING && vt_glob("*.safetensors", tokens.text))
            added = vt_survey_admit_tensors(checkpoint->survey, ++listed) &&
                    add_file_once(checkpoint, tokens.text);
    }
    vt_input_close(&tokens.input);
    return added;
}

static bool add_all_files(struct checkpoint *checkpoint)
{
    DIR *dir = opendir(checkpoint->folder);
    bool added = true;
    unsigned long shards = 0;
    for (const struct dirent *entry; added && dir && (entry = readdir(dir));) {
        if (!vt_glob("*.safetensors", entry->d_name) || vt_glob("adapter*|.*", entry->d_name))
            continue;
        added = add_file_once(checkpoint, entry->d_name);
        const char *of = strstr(entry->d_name, "-of-");
        shards = of ? strtoul(of + strlen("-of-"), NULL, 10) : shards;
    }
    if (dir)
        closedir(dir);
    if (added && checkpoint->files < shards)
        return vt_survey_fail(checkpoint->survey, "only %zu of its %lu safetensors files are there",
                              checkpoint->files, shards);
    return added;
}

/* A folder may hold the same weights twice, in two layouts; engines choose in this order. */
bool vt_survey_safetensors(struct vt_survey *survey, const char *folder)
{
    struct checkpoint checkpoint = {.survey = survey, .folder = folder};
    char path[PATH_MAX];
    if (vt_path_join(path, folder, "model.safetensors.index.json") && access(path, F_OK) == 0)
        return add_indexed_files(&checkpoint, path);
    if (vt_path_join(path, folder, "model.safetensors") && access(path, F_OK) == 0)
        return add_file_once(&checkpoint, "model.safetensors");
    return add_all_files(&checkpoint);
}
