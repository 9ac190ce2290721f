/* A file's lines as they are stored, once gzip and UTF-16 are undone. */
#ifndef VT_LOG_INPUT_H
#define VT_LOG_INPUT_H

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

#define LONGEST_LINE 65536 /* a longer one comes in pieces */

struct log_input {
    gzFile file;
    iconv_t decoder; /* NULL for UTF-8 */
    char raw[LONGEST_LINE];
    size_t raw_length;
    char text[2 * LONGEST_LINE]; /* after opening, the start of the file */
    size_t at, length;
    bool after_return;
    uint64_t bytes, lines, line_bytes; /* so far */
    const char *problem;               /* why the end could not be read */
    bool refused;                      /* it is no log, or is past a limit */
};

/* "-" is standard input. False, with errno set, if it cannot be opened. */
bool input_open(struct log_input *input, const char *path);
/* A carriage return ends a line too, as in a progress bar. Returns its length, or -1 at the end. */
int input_line(struct log_input *input, char line[LONGEST_LINE]);
void input_close(struct log_input *input);

#endif
