/* Text that a console, a pager or an editor broke at some width. */
#ifndef VT_LOG_WRAPPING_H
#define VT_LOG_WRAPPING_H

#include <stdbool.h>
#include <stddef.h>

struct wrapping {
    size_t width;  /* 0 if the text is not wrapped */
    bool at_words; /* as opposed to anywhere */
};

/* Judged from the start of the text. */
struct wrapping wrapping_of(const char *text, size_t length);
/* What stood between two lines if they were one, "" or " "; otherwise NULL. `first` may
 * have been joined already; `last_length` is that of its last piece. */
const char *wrapping_joint(struct wrapping wrapping, const char *first, size_t last_length,
                           const char *second);

#endif
