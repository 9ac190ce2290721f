#include "analyzer/memory.h"

#include <obstack.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

static struct arena {
    struct obstack stack;
    bool ready;
} lasting, scratch, *current = &lasting;

void out_of_memory(void)
{
    fputs("vramtrace: out of memory\n", stderr);
    exit(2);
}

void *arena_alloc(size_t bytes)
{
    if (!current->ready) {
        obstack_alloc_failed_handler = out_of_memory;
        obstack_init(&current->stack);
        current->ready = true;
    }
    if (bytes > 1U << 30) /* obstack sizes are ints */
        out_of_memory();
    return memset(obstack_alloc(&current->stack, (int)bytes), 0, bytes);
}

char *arena_format(const char *format, ...)
{
    va_list arguments;
    char *text;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    char *copy = memcpy(arena_alloc((size_t)length + 1), text, (size_t)length);
    free(text);
    return copy;
}

void *arena_grow(void *items, size_t count, size_t item_bytes)
{
    if (count & (count - 1)) { /* capacities are powers of two, so there is room */
        memset((char *)items + count * item_bytes, 0, item_bytes);
        return items;
    }
    void *larger = arena_alloc((count ? 2 * count : 1) * item_bytes);
    return count ? memcpy(larger, items, count * item_bytes) : larger;
}

static void clear(struct arena *arena)
{
    if (arena->ready)
        obstack_free(&arena->stack, NULL);
    arena->ready = false;
}

void arena_release(void)
{
    clear(&lasting);
    clear(&scratch);
}

void arena_use_scratch(bool use)
{
    current = use ? &scratch : &lasting;
}

void arena_clear_scratch(void)
{
    clear(&scratch);
}

void strings_add_once(struct strings *list, const char *text)
{
    LIST_EACH (*list, known)
        if (strcmp(*known, text) == 0)
            return;
    *LIST_ADD(*list) = text;
}
