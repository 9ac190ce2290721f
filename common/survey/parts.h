/* The parts of a survey. Each returns false after vt_survey_fail. */
#ifndef VT_SURVEY_PARTS_H
#define VT_SURVEY_PARTS_H

#include "common/survey/survey.h"

bool vt_survey_fail(struct vt_survey *survey, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool vt_survey_append(struct vt_survey *survey, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool vt_survey_admit_tensors(struct vt_survey *survey, uint64_t count);
/* False, with nothing said, if the tensor is impossibly large. */
bool vt_survey_add_tensor(struct vt_survey *survey, const char *name, uint64_t elements,
                          uint64_t bytes);

/* locate.c: gives the path of a config.json or of a GGUF. */
bool vt_survey_locate(struct vt_survey *survey, const char *model, char path[PATH_MAX]);
bool vt_path_join(char path[PATH_MAX], const char *folder, const char *name);

/* config.c, safetensors.c, gguf.c */
bool vt_survey_config(struct vt_survey *survey, const char *path);
bool vt_survey_safetensors(struct vt_survey *survey, const char *folder);
bool vt_survey_gguf(struct vt_survey *survey, const char *path);

#endif
