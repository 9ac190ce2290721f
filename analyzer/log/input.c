#include "analyzer/log/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool read_more(struct log_input *input)
{
    int error, count = gzread(input->file, input->raw + input->raw_length,
                              (unsigned)(sizeof input->raw - input->raw_length));
    gzerror(input->file, &error);
    if (error)
        input->problem = error == Z_ERRNO ? strerror(errno) : "its gzip data is cut or damaged";
    input->raw_length += count > 0 ? (size_t)count : 0;
    return count > 0;
}

static void decode(struct log_input *input)
{
    char *in = input->raw, *out = input->text;
    size_t room = sizeof input->text, failed = (size_t)-1;
    if (!input->decoder) {
        out = mempcpy(out, in, input->raw_length);
        input->raw_length = 0;
    }
    while (input->decoder &&
           iconv(input->decoder, &in, &input->raw_length, &out, &room) == failed &&
           errno == EILSEQ) {
        in += 2;
        input->raw_length -= 2;
    }
    memmove(input->raw, in, input->raw_length);
    input->at = 0;
    input->length = (size_t)(out - input->text);
}

bool input_open(struct log_input *input, const char *path)
{
    memset(input, 0, sizeof *input);
    input->file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rb");
    if (!input->file)
        return false;
    read_more(input);
    if (memcmp(input->raw, "\xff\xfe", 2) == 0 || memcmp(input->raw, "\xfe\xff", 2) == 0)
        input->decoder = iconv_open("UTF-8", "UTF-16");
    if (input->decoder == (iconv_t)-1)
        input->decoder = NULL;
    decode(input);
    return true;
}

int input_line(struct log_input *input, char line[LONGEST_LINE])
{
    int length = 0;
    while (length < LONGEST_LINE - 1) {
        if (input->at == input->length) {
            if (!read_more(input)) {
                line[length] = '\0';
                return length ? length : -1;
            }
            decode(input);
            continue;
        }
        char c = input->text[input->at++];
        if (!c) /* a hole left by rotation, or UTF-16 that was appended without its mark */
            continue;
        bool is_second_half = c == '\n' && input->after_return;
        input->after_return = c == '\r';
        if (c != '\n' && c != '\r')
            line[length++] = c;
        else if (!is_second_half)
            break;
    }
    line[length] = '\0';
    return length;
}

void input_close(struct log_input *input)
{
    gzclose(input->file);
    if (input->decoder)
        iconv_close(input->decoder);
}
