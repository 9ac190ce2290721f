#include "analyzer/log/wrapping.h"

#include <string.h>

#include "analyzer/log/prefixes.h"

#define NARROWEST 60
#define WIDEST 320
#define LONG_WORD 12
#define FEWEST_LINES 3

struct wrapping wrapping_of(const char *text, size_t length)
{
    size_t lines[WIDEST + 1] = {0}, width = 0, column = 0;
    bool plain = true; /* tools disagree on how wide any other character is */
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '\n' && text[i] != '\r') {
            column++;
            plain &= (unsigned char)text[i] < 0x80;
            continue;
        }
        if (plain && column > WIDEST)
            return (struct wrapping){0};
        if (plain) {
            lines[column]++;
            width = column > width ? column : width;
        }
        column = 0;
        plain = true;
    }
    size_t near = 0;
    for (size_t i = 0; width >= NARROWEST && i < LONG_WORD; i++)
        near += lines[width - i];
    if (near < FEWEST_LINES)
        return (struct wrapping){0};
    return (struct wrapping){width, .at_words = 3 * lines[width] < 2 * near};
}

const char *wrapping_joint(struct wrapping wrapping, const char *first, size_t last_length,
                           const char *second)
{
    size_t word = strcspn(second, " ");
    /* A blank at the very end of a line is often trimmed. */
    size_t full = last_length + 1 + (wrapping.at_words ? word : 0);
    if (!wrapping.width || !*second || full < wrapping.width || begins_a_line(second, first))
        return NULL;
    return wrapping.at_words || last_length < wrapping.width ? " " : "";
}
