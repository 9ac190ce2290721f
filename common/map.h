/* A hash table of fixed-size entries, each a non-zero uint64_t key and at least one more word.
 * Entries lie side by side under a small index, so the hot path allocates nothing and touches
 * little of the host's cache; in return an insertion invalidates pointers to them. A failed
 * allocation is reported, never fatal. What runs for every event is inline. */
#ifndef VT_MAP_H
#define VT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An entry is known by the word at which it starts, counting from 1, so that 0 is none. */
struct vt_map_slot {
    uint32_t hash, word;
};

struct vt_map {
    size_t entry_bytes;
    size_t count;
    size_t capacity;
    uint64_t *entries;
    uint32_t used_words; /* by entries, removed ones too */
    uint32_t vacant;     /* a removed entry: its key is 0, and its next word names another */
    size_t slot_count;
    struct vt_map_slot *slots;
};

#define VT_MAP_OF(type) ((struct vt_map){.entry_bytes = sizeof(type)})

/* For the inline functions alone. */
bool vt_map_grow(struct vt_map *map);
void vt_map_close_up(struct vt_map *map, size_t hole);

/* Addresses are aligned, so their low bits say nothing: take the product's high half. */
static inline uint32_t vt_map_hash(uint64_t key)
{
    return (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static inline size_t vt_map_home(const struct vt_map *map, uint32_t hash)
{
    return (size_t)(((uint64_t)hash * map->slot_count) >> 32);
}

static inline size_t vt_map_after(const struct vt_map *map, size_t index)
{
    return (index + 1) & (map->slot_count - 1);
}

/* The slot of `key`, or the empty one where it belongs. */
static inline struct vt_map_slot *vt_map_probe(const struct vt_map *map, uint64_t key)
{
    uint32_t hash = vt_map_hash(key);
    for (size_t index = vt_map_home(map, hash);; index = vt_map_after(map, index)) {
        struct vt_map_slot *slot = &map->slots[index];
        if (!slot->word || (slot->hash == hash && map->entries[slot->word - 1] == key))
            return slot;
    }
}

static inline void *vt_map_find(const struct vt_map *map, uint64_t key)
{
    uint32_t word = map->count ? vt_map_probe(map, key)->word : 0;
    return word ? &map->entries[word - 1] : NULL;
}

/* vt_map_insert, quicker where the compiler knows the size of an entry. */
__attribute__((always_inline)) static inline void *
vt_map_insert_sized(struct vt_map *map, uint64_t key, size_t entry_bytes)
{
    if (!key || (map->count == map->capacity && !vt_map_grow(map)))
        return NULL;
    struct vt_map_slot *slot = vt_map_probe(map, key);
    if (slot->word)
        return &map->entries[slot->word - 1];
    uint32_t words = (uint32_t)(entry_bytes / sizeof(uint64_t));
    uint32_t word = map->vacant ? map->vacant : map->used_words + 1;
    uint64_t *entry = &map->entries[word - 1];
    if (map->vacant)
        map->vacant = (uint32_t)entry[1];
    else
        map->used_words += words;
    map->count++;
    *slot = (struct vt_map_slot){vt_map_hash(key), word};
    *entry = key;
#pragma GCC unroll 3
    for (uint32_t i = 1; i < words; i++) {
        entry[i] = 0;
        __asm__(""); /* not memset, whose masked stores stall the caller's next read */
    }
    return entry;
}

/* The entry for `key`, zeroed if it is new. NULL for key 0 or when memory runs out. */
static inline void *vt_map_insert(struct vt_map *map, uint64_t key)
{
    return vt_map_insert_sized(map, key, map->entry_bytes);
}

/* Removes the entry for `key`, if there is one, and leaves its first `bytes` in `copy`. */
static inline bool vt_map_take(struct vt_map *map, uint64_t key, void *copy, size_t bytes)
{
    struct vt_map_slot *slot = map->count ? vt_map_probe(map, key) : NULL;
    if (!slot || !slot->word)
        return false;
    uint64_t *entry = &map->entries[slot->word - 1];
    memcpy(copy, entry, bytes);
    entry[0] = 0;
    entry[1] = map->vacant;
    map->vacant = slot->word;
    map->count--;
    slot->word = 0;
    size_t hole = (size_t)(slot - map->slots);
    if (map->slots[vt_map_after(map, hole)].word)
        vt_map_close_up(map, hole);
    return true;
}

static inline void vt_map_remove(struct vt_map *map, uint64_t key)
{
    vt_map_take(map, key, &key, 0);
}

/* The entry after `previous`, which may be NULL or have been removed, in no useful order. */
void *vt_map_next(const struct vt_map *map, const void *previous);
void vt_map_clear(struct vt_map *map);

#define VT_MAP_EACH(map, entry) \
    for ((entry) = vt_map_next(map, NULL); (entry); (entry) = vt_map_next(map, entry))

/* Folds `value` into a running hash. */
static inline uint64_t vt_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 29);
}

uint64_t vt_hash_text(uint64_t hash, const char *text);

#endif
