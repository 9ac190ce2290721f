/* The surveys of models in one trace, put together again from their facts. */
#ifndef VT_SURVEYS_H
#define VT_SURVEYS_H

#include "common/event.h"
#include "common/survey/survey.h"

struct recorded_survey {
    const char *name; /* NULL until the survey is whole */
    struct vt_survey *survey;
};

/* Takes any fact, and ignores those that are not about a model. */
void surveys_take_fact(struct recorded_survey surveys[VT_MODEL_SOURCES],
                       const struct vt_event *event);

#endif
