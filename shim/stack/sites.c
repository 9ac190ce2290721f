/* Everything is looked up by a 64-bit hash of its content, with no second comparison: among the
 * few hundred thousand entries allowed, the chance of any collision is below one in 10^7. */
#include "shim/stack/sites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/map.h"
#include "shim/modules.h"
#include "shim/python/frames.h"
#include "shim/stack/marks.h"
#include "shim/stack/native_frame.h"
#include "shim/stack/unwind.h"
#include "shim/writer/journal.h"

#define MAX_NATIVE_DEPTH 512
#define MAX_ENTRIES 500000
#define SKIPPED UINT32_MAX /* in place of a frame id: one that stacks leave out */

/* Hash seeds, beside the definition records' own kinds, that keep the kinds of key apart. */
enum { KEY_ADDRESS = 100, KEY_PYTHON_FRAME, KEY_EXACT, KEY_REMEMBERED };

struct entry {
    uint64_t key;
    uint32_t id;
};

static struct {
    struct vt_map ids;
    uint32_t last_id[VT_SITE - VT_STRING + 1];
} known = {.ids.entry_bytes = sizeof(struct entry)};

static uint32_t find(struct vt_locked locked, uint64_t key)
{
    (void)locked;
    const struct entry *entry = vt_map_find(&known.ids, key);
    return entry ? entry->id : 0;
}

static bool is_full(struct vt_locked locked)
{
    if (known.ids.count < MAX_ENTRIES)
        return false;
    vt_journal_fact(locked, VT_FACT_BLIND_SPOT, 0, 0,
                    "The program had too many distinct stacks; later new ones were not kept.");
    return true;
}

static uint32_t remember(struct vt_locked locked, uint64_t key, uint32_t id)
{
    struct entry *entry = id && !is_full(locked) ? vt_map_insert(&known.ids, key) : NULL;
    if (entry)
        entry->id = id;
    return id;
}

/* Fills in the definition's id, which is its first field. */
static uint32_t intern(struct vt_locked locked, struct vt_event definition)
{
    uint64_t key = vt_hash_text(definition.kind, definition.text ? definition.text : "");
    for (int i = 1; i < VT_MAX_FIELDS; i++)
        key = vt_hash(key, definition.field[i]);
    uint32_t id = find(locked, key);
    if (id || is_full(locked))
        return id;
    definition.id = id = ++known.last_id[definition.kind - VT_STRING];
    if (vt_journal_define(locked, &definition))
        return remember(locked, key, id);
    vt_journal_out_of_memory(locked);
    return 0;
}

uint32_t vt_site_string(struct vt_locked locked, const char *text)
{
    return *text ? intern(locked, (struct vt_event){VT_STRING, .text = text}) : 0;
}

static uint32_t intern_frame(struct vt_locked locked, const struct vt_frame_text *text)
{
    struct vt_event frame = {VT_FRAME, .frame = {.python = text->python}};
    frame.frame.place = vt_site_string(locked, text->place);
    frame.frame.name = vt_site_string(locked, text->name);
    frame.frame.position = text->position;
    frame.frame.build_id = vt_site_string(locked, text->build_id);
    return intern(locked, frame);
}

static uint32_t intern_node(struct vt_locked locked, uint32_t parent, uint32_t frame)
{
    if (frame == SKIPPED)
        return parent;
    return intern(locked, (struct vt_event){VT_NODE, .node = {0, parent, frame}});
}

typedef bool describer(const void *frame, struct vt_frame_text *text);

/* Describing a new frame calls into the loader or Python, so it happens unlocked. */
static uint32_t extend(const struct vt_guard *guard, uint32_t parent, uint64_t key,
                       const void *frame, describer *describe)
{
    struct vt_locked locked = vt_lock(guard);
    uint32_t id = find(locked, key);
    if (!id) {
        vt_unlock(locked);
        struct vt_frame_text text;
        bool shown = describe(frame, &text);
        locked = vt_lock(guard);
        id = remember(locked, key, shown ? intern_frame(locked, &text) : SKIPPED);
    }
    uint32_t node = intern_node(locked, parent, id);
    vt_unlock(locked);
    return node;
}

static uint32_t python_stack(const struct vt_guard *guard)
{
    size_t depth = 0;
    const void *top = vt_python_top_frame();
    for (const void *frame = top; frame; frame = vt_python_caller(frame))
        depth++;
    const void **frames = depth ? calloc(depth, sizeof *frames) : NULL;
    if (!frames)
        return 0;
    for (size_t i = 0; i < depth; i++)
        frames[i] = i ? vt_python_caller(frames[i - 1]) : top;
    uint32_t node = 0;
    while (depth--)
        node = extend(guard, node, vt_python_frame_hash(KEY_PYTHON_FRAME, frames[depth]),
                      frames[depth], vt_python_frame_describe);
    free(frames);
    return node;
}

static uint32_t find_unlocked(const struct vt_guard *guard, uint64_t key)
{
    struct vt_locked locked = vt_lock(guard);
    uint32_t id = find(locked, key);
    vt_unlock(locked);
    return id;
}

static uint64_t hash_context(uint64_t seed, uint64_t python_hash)
{
    struct vt_marks marks = vt_marks_now();
    seed |= (uint64_t)vt_modules_unloaded << 32;
    return vt_hash(seed | (uint64_t)marks.stage << 8 | (uint64_t)marks.phase << 16, python_hash);
}

static uint32_t add_mark(const struct vt_guard *guard, uint32_t parent, const char *name)
{
    struct vt_frame_text text = {.place = VT_MARK_MODULE};
    snprintf(text.name, sizeof text.name, "%s", name);
    return vt_site_add_frame(guard, parent, &text);
}

static uint32_t mark_stack(const struct vt_guard *guard)
{
    struct vt_marks marks = vt_marks_now();
    uint32_t node = marks.phase ? add_mark(guard, 0, vt_phase_names[marks.phase]) : 0;
    return marks.stage ? add_mark(guard, node, vt_stage_names[marks.stage]) : node;
}

/* Not inlined, so that only callers who unwind pay for the buffer. */
__attribute__((noinline)) static uint32_t exact_site(const struct vt_guard *guard,
                                                     uint64_t python_hash)
{
    void *addresses[MAX_NATIVE_DEPTH];
    int depth = vt_unwind(guard, addresses, MAX_NATIVE_DEPTH);
    uint64_t key = hash_context(KEY_EXACT, python_hash);
    for (int i = 0; i < depth; i++)
        key = vt_hash(key, (uintptr_t)addresses[i]);
    uint32_t site = find_unlocked(guard, key);
    if (site)
        return site;

    uint32_t python = python_stack(guard), native = mark_stack(guard);
    uint64_t seed = KEY_ADDRESS | (uint64_t)vt_modules_unloaded << 32;
    while (depth--)
        native = extend(guard, native, vt_hash(seed, (uintptr_t)addresses[depth]), addresses[depth],
                        vt_native_frame_describe);
    struct vt_locked locked = vt_lock(guard);
    vt_python_record_facts(locked);
    site = remember(locked, key,
                    intern(locked, (struct vt_event){VT_SITE, .site = {0, python, native}}));
    vt_unlock(locked);
    return site;
}

uint32_t vt_site_here(const struct vt_guard *guard)
{
    return exact_site(guard, vt_python_stack_hash());
}

uint32_t vt_site_remembered(const struct vt_guard *guard, const void *depth)
{
    uint64_t python_hash = vt_python_stack_hash();
    if (!python_hash)
        return exact_site(guard, 0);
    uint64_t key = vt_hash(hash_context(KEY_REMEMBERED, python_hash), (uintptr_t)depth);
    uint32_t site = find_unlocked(guard, key);
    if (site)
        return site;
    site = exact_site(guard, python_hash);
    struct vt_locked locked = vt_lock(guard);
    remember(locked, key, site);
    vt_unlock(locked);
    return site;
}

uint32_t vt_site_add_frame(const struct vt_guard *guard, uint32_t parent,
                           const struct vt_frame_text *text)
{
    struct vt_locked locked = vt_lock(guard);
    uint32_t node = intern_node(locked, parent, intern_frame(locked, text));
    vt_unlock(locked);
    return node;
}

uint32_t vt_site_of_python_stack(const struct vt_guard *guard, uint32_t node)
{
    struct vt_locked locked = vt_lock(guard);
    uint32_t site = intern(locked, (struct vt_event){VT_SITE, .site = {0, node, 0}});
    vt_unlock(locked);
    return site;
}

void vt_sites_after_fork(void)
{
    known.ids = VT_MAP_OF(struct entry);
    memset(known.last_id, 0, sizeof known.last_id);
}
