#include "analyzer/log/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/input_limits.h"
#include "common/vocabulary.h"

#define MOST_BYTES (VT_LIMIT_LOG_GIB * VT_GIB)
#define GIVE_ITS_END "; give its end, as from tail"
#define TOO_LARGE "the log is larger than " VT_SPELLED(VT_LIMIT_LOG_GIB) " GiB" GIVE_ITS_END
/* A tenth of random bytes are control characters that no text has. */
#define BINARY_PERCENT 5

static void refuse(struct log_input *input, const char *why)
{
    input->problem = input->refused ? input->problem : why;
    input->refused = true;
    input->at = input->length = 0;
}

static bool read_more(struct log_input *input)
{
    if (input->refused)
        return false;
    int error, count = gzread(input->file, input->raw + input->raw_length,
                              (unsigned)(sizeof input->raw - input->raw_length));
    gzerror(input->file, &error);
    if (error)
        input->problem = error == Z_ERRNO ? strerror(errno) : "its gzip data is cut or damaged";
    input->raw_length += count > 0 ? (size_t)count : 0;
    if (count > 0 && (input->bytes += (uint64_t)count) > MOST_BYTES)
        refuse(input, TOO_LARGE);
    return count > 0 && !input->refused;
}

static void decode(struct log_input *input)
{
    char *in = input->raw, *out = input->text;
    size_t room = sizeof input->text, failed = (size_t)-1;
    if (!input->decoder) {
        bool is_hole = input->raw_length && !*in && memcmp(in, in + 1, input->raw_length - 1) == 0;
        out = mempcpy(out, in, is_hole ? 0 : input->raw_length);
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

/* A pipe is read as `cat` would, except that one without a writer is not waited on for ever. */
static void check_kind(struct log_input *input, int fd, bool opened_here)
{
    struct stat status, null;
    if (fstat(fd, &status) != 0)
        return;
    bool is_null = stat("/dev/null", &null) == 0 && null.st_rdev == status.st_rdev;
    if (S_ISBLK(status.st_mode) || (S_ISCHR(status.st_mode) && !is_null && !isatty(fd)))
        refuse(input, "a device is not a log");
    if (S_ISREG(status.st_mode) && (uint64_t)status.st_size > MOST_BYTES)
        refuse(input, TOO_LARGE);
    if (opened_here && S_ISFIFO(status.st_mode))
        poll(&(struct pollfd){fd, POLLIN, 0}, 1, VT_LIMIT_LOG_WRITER_SECONDS * 1000);
    if (opened_here)
        fcntl(fd, F_SETFL, 0);
}

static bool is_binary(const char *text, size_t length)
{
    size_t controls = 0;
    for (size_t i = 0; i < length; i++)
        controls += text[i] > 0 && text[i] < ' ' && !strchr("\a\b\t\n\f\r\33", text[i]);
    return length >= LONGEST_LINE && controls > length * BINARY_PERCENT / 100;
}

bool input_open(struct log_input *input, const char *path)
{
    memset(input, 0, sizeof *input);
    bool is_file = strcmp(path, "-") != 0;
    int fd = is_file ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : dup(STDIN_FILENO);
    if (fd < 0 || !(input->file = gzdopen(fd, "rb")))
        return false;
    check_kind(input, fd, is_file);
    read_more(input);
    if (memcmp(input->raw, "\xff\xfe", 2) == 0 || memcmp(input->raw, "\xfe\xff", 2) == 0)
        input->decoder = iconv_open("UTF-8", "UTF-16");
    if (input->decoder == (iconv_t)-1)
        input->decoder = NULL;
    decode(input);
    if (is_binary(input->text, input->length))
        refuse(input, "not a trace, a bundle or text");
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
    bool goes_on = length == LONGEST_LINE - 1;
    input->line_bytes = goes_on ? input->line_bytes + LONGEST_LINE - 1 : 0;
    if (input->line_bytes > VT_LIMIT_LOG_LINE_MIB * VT_MIB)
        refuse(input, "the log has a line longer than " VT_SPELLED(VT_LIMIT_LOG_LINE_MIB) " MiB");
    if (++input->lines > VT_LIMIT_LOG_LINES)
        refuse(input,
               "the log has more than " VT_SPELLED(VT_LIMIT_LOG_LINES) " lines" GIVE_ITS_END);
    return length;
}

void input_close(struct log_input *input)
{
    gzclose(input->file);
    if (input->decoder)
        iconv_close(input->decoder);
}
