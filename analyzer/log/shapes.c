#include "analyzer/log/shapes.h"

#include <stdlib.h>
#include <string.h>

#include "common/map.h"

#define SHAPES 2048
#define DIGITS "0123456789"
#define SHORTEST_ID 8
#define TELLING_BELOW 1000

struct shape {
    uint64_t hash;
    uint16_t count, matchers[MOST_MATCHES];
};

/* A number that some pattern spells out, such as an exit status, is part of a line's shape. */
static bool is_telling(unsigned long number)
{
    static bool telling[TELLING_BELOW];
    if (!telling[0])
        LIST_EACH (*all_matchers(), matcher)
            for (char *c = (char *)matcher->sign->pattern; (c = strpbrk(c, DIGITS));)
                telling[strtoul(c, &c, 10) % TELLING_BELOW] = telling[0] = true;
    return number < TELLING_BELOW && telling[number];
}

static uint64_t shape_of(const char *text)
{
    uint64_t hash = 1;
    while (*text) {
        uint64_t token = (unsigned char)*text++;
        if (token >= '0' && token <= '9') {
            size_t id = strspn(text, DIGITS "abcdef");
            for (token -= '0'; *text >= '0' && *text <= '9' && id < SHORTEST_ID; text++)
                token = 10 * token + (uint64_t)(*text - '0');
            token = id < SHORTEST_ID && is_telling(token) ? 0x101 + token : 0x100;
            text += id < SHORTEST_ID ? 0 : id;
        }
        hash = vt_hash(hash, token);
    }
    return hash | 1;
}

size_t match_line(const struct log_line *line, struct matcher *found[MOST_MATCHES])
{
    static struct shape shapes[SHAPES];
    const struct matchers *all = all_matchers();
    uint64_t hash = shape_of(line->text);
    struct shape *shape = &shapes[(hash >> 1) % SHAPES];
    bool known = shape->hash == hash;
    size_t count = 0;
    for (size_t i = 0; i < (known ? shape->count : all->count) && count < MOST_MATCHES; i++) {
        struct matcher *matcher = &all->items[known ? shape->matchers[i] : i];
        if (!(matcher->sign->acts & DETAIL) &&
            regex_find(&matcher->regex, line->text, line->length, 0))
            found[count++] = matcher;
    }
    if (!known) {
        *shape = (struct shape){hash, (uint16_t)count};
        for (size_t i = 0; i < count; i++)
            shape->matchers[i] = (uint16_t)(found[i] - all->items);
    }
    return count;
}
