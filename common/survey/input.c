#include "common/survey/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool vt_input_open(struct vt_input *input, struct vt_survey *survey, const char *path,
                   uint64_t limit)
{
    const char *slash = strrchr(path, '/');
    *input = (struct vt_input){.fd = -1, .name = slash ? slash + 1 : path, .limit = limit};
    struct stat status = {0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return vt_survey_fail(survey, "%s is not a regular file", input->name);
    input->file_bytes = (uint64_t)status.st_size;
    input->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return input->fd >= 0 || vt_survey_fail(survey, "%s %s", input->name,
                                            errno == ENOENT ? "is missing" : "cannot be read");
}

void vt_input_close(struct vt_input *input)
{
    close(input->fd);
}

int vt_input_peek(struct vt_input *input)
{
    if (input->next == input->filled && input->offset < input->limit) {
        uint64_t left = input->limit - input->offset;
        ssize_t bytes =
            pread(input->fd, input->buffer,
                  left < sizeof input->buffer ? left : sizeof input->buffer, (off_t)input->offset);
        input->next = 0;
        input->filled = bytes > 0 ? (size_t)bytes : 0;
    }
    return input->next < input->filled ? input->buffer[input->next] : -1;
}

int vt_input_byte(struct vt_input *input)
{
    int byte = vt_input_peek(input);
    input->ended |= byte < 0;
    if (byte >= 0) {
        input->next++;
        input->offset++;
    }
    return byte;
}

uint64_t vt_input_number(struct vt_input *input, unsigned bytes)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < bytes; i++)
        number |= (uint64_t)(uint8_t)vt_input_byte(input) << 8 * i;
    return input->ended ? 0 : number;
}

void vt_input_skip(struct vt_input *input, uint64_t bytes)
{
    if (bytes > input->limit - input->offset) {
        input->ended = true;
        bytes = input->limit - input->offset;
    }
    input->offset += bytes;
    input->next = bytes < input->filled - input->next ? input->next + bytes : input->filled;
}
