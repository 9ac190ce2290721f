/* Reads the start of a regular file, up to a limit. Anything else could block or never end. */
#ifndef VT_SURVEY_INPUT_H
#define VT_SURVEY_INPUT_H

#include "common/survey/parts.h"

struct vt_input {
    int fd;
    const char *name;       /* of the file, without its folder */
    uint64_t offset, limit; /* of the next byte, and of the first that may not be read */
    bool ended;             /* something was asked for beyond the end or the limit */
    uint64_t file_bytes;
    size_t next, filled;
    unsigned char buffer[4096];
};

bool vt_input_open(struct vt_input *input, struct vt_survey *survey, const char *path,
                   uint64_t limit);
void vt_input_close(struct vt_input *input);

/* The next byte, or -1 at the end. */
int vt_input_peek(struct vt_input *input);
int vt_input_byte(struct vt_input *input);
/* Little-endian. */
uint64_t vt_input_number(struct vt_input *input, unsigned bytes);
void vt_input_skip(struct vt_input *input, uint64_t bytes);

#endif
