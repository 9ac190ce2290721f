/* Finds out whether tracing works here, by trying it. Whatever touches the driver or Python runs in
 * a child, because a broken driver hangs or crashes its caller. */
#ifndef VT_DOCTOR_H
#define VT_DOCTOR_H

#include <stdbool.h>

/* The first argument with which the analyzer runs itself as that child. */
#define PROBE_ARGUMENT "--probe"

enum grade {
    GRADE_OK,
    GRADE_SKIPPED,
    GRADE_WARNING, /* tracing works, with less to show */
    GRADE_PROBLEM, /* it does not, or could not be shown to */
    GRADES
};

struct finding {
    enum grade grade;
    const char *subject, *text;
    const char *remedy; /* or NULL */
};

struct doctor_request {
    const char *shim;   /* NULL if it is missing */
    const char *python; /* NULL for the python3 on the PATH */
    int limit_s;        /* for each child */
    void (*tell)(const struct finding *finding);
};

/* Tells each finding as it is made, and counts them by grade. */
void doctor_examine(const struct doctor_request *request, unsigned counts[GRADES]);

/* The child's main function. */
int doctor_probe(const char *name);

#endif
