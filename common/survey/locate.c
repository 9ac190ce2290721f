/* From what a user calls a model to its file. Only the local disk is searched. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/rules.h"
#include "common/survey/input.h"
#include "common/vocabulary.h"

/* The Hugging Face cache is under the first of these variables that is set. */
static const struct {
    const char *variable, *below;
} caches[] = {
    {"HF_HUB_CACHE", "."},
    {"HUGGINGFACE_HUB_CACHE", "."},
    {"HF_HOME", "hub"},
    {"XDG_CACHE_HOME", "huggingface/hub"},
    {"HOME", ".cache/huggingface/hub"},
};

bool vt_path_join(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

/* How many entries match; `path` gets one of them. The parts of a split GGUF count once. */
static unsigned find_entries(const char *folder, const char *pattern, char path[PATH_MAX])
{
    DIR *dir = opendir(folder);
    unsigned count = 0;
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        const char *name = entry->d_name;
        if (vt_glob(pattern, name) && !vt_glob(".*|*mmproj*", name) &&
            (!vt_glob("*-0*-of-0*.gguf", name) || strstr(name, "-00001-of-")))
            count += vt_path_join(path, folder, name);
    }
    if (dir)
        closedir(dir);
    return count;
}

static bool find_in_folder(struct vt_survey *survey, const char *folder, char path[PATH_MAX])
{
    if (vt_path_join(path, folder, "config.json") && access(path, F_OK) == 0)
        return true;
    unsigned count = find_entries(folder, "*.gguf", path);
    if (count > 1)
        return vt_survey_fail(survey, "it holds %u GGUF models; name one of the files", count);
    return count || vt_survey_fail(survey, "it holds neither a config.json nor a GGUF file");
}

/* "org/name" is kept in CACHE/models--org--name. */
static bool find_repository(const char *name, char folder[PATH_MAX])
{
    for (size_t i = 0; i < VT_COUNT(caches); i++) {
        const char *root = getenv(caches[i].variable), *slash = strchr(name, '/');
        if (root && *root)
            return snprintf(folder, PATH_MAX, "%s/%s/models--%.*s%s%s", root, caches[i].below,
                            slash ? (int)(slash - name) : 0, name, slash ? "--" : "",
                            slash ? slash + 1 : name) < PATH_MAX &&
                   access(folder, F_OK) == 0;
    }
    return false;
}

/* The one that refs/main names, or the only one. */
static bool find_snapshot(struct vt_survey *survey, const char *repository, char folder[PATH_MAX])
{
    char path[PATH_MAX], snapshot[NAME_MAX] = "snapshots/";
    struct vt_input input;
    if (vt_path_join(path, repository, "refs/main") && access(path, F_OK) == 0) {
        if (!vt_input_open(&input, survey, path, sizeof snapshot / 2))
            return false;
        for (size_t length = strlen(snapshot); vt_input_peek(&input) > ' ';)
            snapshot[length++] = (char)vt_input_byte(&input);
        vt_input_close(&input);
        if (vt_path_join(folder, repository, snapshot))
            return true;
    }
    return (vt_path_join(path, repository, "snapshots") && find_entries(path, "*", folder) == 1) ||
           vt_survey_fail(survey, "the Hugging Face cache has no main revision of it; name the "
                                  "folder of a snapshot");
}

bool vt_survey_locate(struct vt_survey *survey, const char *model, char path[PATH_MAX])
{
    struct stat status;
    char repository[PATH_MAX], snapshot[PATH_MAX];
    if (stat(model, &status) != 0) {
        if (!find_repository(model, repository))
            return vt_survey_fail(survey, "it is no file or folder, nor in the local Hugging Face "
                                          "cache");
        return find_snapshot(survey, repository, snapshot) &&
               find_in_folder(survey, snapshot, path);
    }
    if (S_ISDIR(status.st_mode))
        return find_in_folder(survey, model, path);
    if (vt_glob("*.safetensors", model))
        return vt_survey_fail(survey, "a safetensors file has no dimensions; name its folder");
    snprintf(path, PATH_MAX, "%s", model);
    return true;
}
