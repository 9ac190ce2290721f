/* Runs a program that may hang or crash, and takes its answers: lines of "answer KEY=VALUE". */
#ifndef VT_DOCTOR_CHILD_H
#define VT_DOCTOR_CHILD_H

#include <stdbool.h>

#define ANSWER_MARK "answer "

struct child {
    const char *output; /* both streams; only the end of a long one */
    const char *mishap; /* "did not finish in 60 s"; NULL if it exited with status 0 */
    bool hung;
    int start_error; /* errno's value if it could not be run */
};

/* `changes` are NAME=VALUE, and end with NULL. `shim` is preloaded unless it is NULL. */
struct child child_run(const char *const *argv, const char *const *changes, const char *shim,
                       int limit_s);

/* The last one under `key`, or NULL. */
const char *child_answer(const struct child *child, const char *key);
/* The mishap, with the last line that was not an answer. */
const char *child_complaint(const struct child *child);

/* Between these two, a signal that would end this process stops the children instead, so that
 * there is time to clean up. The second delivers it. */
void child_defer_signals(void);
void child_deliver_signals(void);
bool child_is_interrupted(void);

#endif
