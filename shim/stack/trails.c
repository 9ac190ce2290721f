#include "shim/stack/trails.h"

#include <stdlib.h>
#include <unwind.h>

#include "common/map.h"
#include "common/vocabulary.h"

/* Stacks that come after these are spent are unwound every time. */
#define MAX_BYTES (2 * VT_MIB)

/* On other processors a return address has no fixed place in its frame. */
#if defined(__x86_64__)
#define HAS_TRAILS true
#else
#define HAS_TRAILS false
#endif
#define FRAME_POINTER 6 /* DWARF's number for rbp */
#define SAVED_REGISTERS 6

struct word {
    const uintptr_t *place;
    uintptr_t value;
};

/* Half the size, which matters more to the cache than the shifts do. */
struct packed_word {
    uint64_t offset : 16; /* in words, from the starting frame */
    uint64_t value : 48;
};

struct trail {
    uint64_t key;
    struct packed_word *words;
    uint32_t count;
    uint32_t site; /* 0 if the words do not reach the end of the stack */
};

static struct {
    struct vt_map trails;
    size_t bytes;
} known = {.trails.entry_bytes = sizeof(struct trail)};

uint32_t vt_trails_follow(struct vt_locked locked, const void *frame, uint64_t *key)
{
    (void)locked;
    const uintptr_t *start = frame;
    *key = vt_hash(*key, (uintptr_t)start);
    const struct trail *trail;
    while ((trail = vt_map_find(&known.trails, *key))) {
        const struct packed_word *word = trail->words, *end = word + trail->count;
        while (word < end && start[word->offset] == word->value)
            word++;
        if (word == end) {
            *key = 0;
            return trail->site;
        }
        *key = vt_hash(*key + (uint64_t)(end - word), start[word->offset]); /* a fork */
    }
    if (!HAS_TRAILS || known.bytes >= MAX_BYTES)
        *key = 0;
    return 0;
}

struct walk {
    struct trail trail;
    const uintptr_t *start;
    void *const *expected, *const *end;
    struct word frame_pointer; /* its value in the last frame, and where a callee saved that */
    bool lost;
};

/* A function that uses the register pushes it first, just under its return address. */
static const uintptr_t *find_saved(const struct walk *walk, const uintptr_t *return_place,
                                   uintptr_t value)
{
    const uintptr_t *lowest =
        walk->start + (walk->trail.count ? walk->trail.words[walk->trail.count - 1].offset + 1 : 0);
    for (int i = 1; i <= SAVED_REGISTERS && return_place - i >= lowest; i++)
        if (return_place[-i] == value)
            return return_place - i;
    return NULL;
}

static bool add_word(struct walk *walk, struct word word)
{
    uintptr_t offset = ((uintptr_t)word.place - (uintptr_t)walk->start) / sizeof *word.place;
    struct packed_word packed = {offset, word.value};
    if (packed.offset != offset || packed.value != word.value || *word.place != word.value)
        return false;
    walk->trail.words[walk->trail.count++] = packed;
    return true;
}

/* The context describes a frame as it is when its callee returns. */
static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    int interrupted = 0;
    struct word returns = {(const uintptr_t *)_Unwind_GetCFA(context) - 1,
                           _Unwind_GetIPInfo(context, &interrupted)};
    if (!returns.value)
        return _URC_END_OF_STACK;
    if (!walk->trail.count && returns.place != walk->start + 1) /* still under the start */
        return _URC_NO_REASON;

    /* A callee with a frame pointer may vary in size, and then only that pointer locates it. */
    bool framed = walk->frame_pointer.value == (uintptr_t)(returns.place - 1);
    /* After a signal, the frame may be on another stack. */
    if ((walk->lost = interrupted || walk->expected == walk->end))
        return _URC_END_OF_STACK;
    uintptr_t frame_pointer = _Unwind_GetGR(context, FRAME_POINTER);
    const uintptr_t *saved = find_saved(walk, returns.place, frame_pointer);
    walk->lost = returns.value != (uintptr_t)*walk->expected ||
                 (framed && !add_word(walk, walk->frame_pointer)) || !add_word(walk, returns);
    if (walk->lost)
        return _URC_END_OF_STACK;
    if (frame_pointer != walk->frame_pointer.value)
        walk->frame_pointer = (struct word){saved, frame_pointer};
    walk->expected++;
    return _URC_NO_REASON;
}

/* Only the compiler's unwinder tells where frames lie. A trail counts if it agrees with the first
 * unwind to the very end, which it does not through a signal handler or generated code. */
void vt_trails_learn(const struct vt_guard *guard, uint64_t key, const void *frame,
                     void *const *addresses, int depth, uint32_t site)
{
    struct walk walk = {.trail.key = key, .start = frame, addresses, addresses + depth};
    while (walk.expected < walk.end && (uintptr_t)*walk.expected != walk.start[1])
        walk.expected++;
    struct packed_word *words = walk.trail.words = malloc(2 * sizeof *words * (size_t)depth + 1);
    if (!words)
        return;
    _Unwind_Backtrace(take_frame, &walk);
    if (walk.trail.count && !walk.lost && walk.expected == walk.end)
        walk.trail.site = site;
    size_t bytes = walk.trail.count * sizeof *words;
    struct packed_word *trimmed = realloc(words, bytes + 1);
    walk.trail.words = trimmed ? trimmed : words;

    struct vt_locked locked = vt_lock(guard);
    struct trail *trail = vt_map_insert(&known.trails, key);
    bool is_new = trail && !trail->words;
    if (is_new) {
        *trail = walk.trail;
        known.bytes += bytes + 4 * sizeof *trail;
    }
    vt_unlock(locked);
    if (!is_new)
        free(walk.trail.words);
}

void vt_trails_after_fork(void)
{
    known.trails = VT_MAP_OF(struct trail);
    known.bytes = 0;
}
