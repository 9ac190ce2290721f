#include "common/map.h"

#include <stdlib.h>
#include <string.h>

#define MAX_WORDS (UINT32_MAX - 1)
/* A sparser index has fewer collisions, which is worth the memory while it is small. */
#define MOST_WITH_SPARSE_INDEX 8192

struct vt_map_slot {
    uint32_t hash;
    uint32_t word; /* where the entry starts, counting from 1; 0 if the slot is empty */
};

/* Addresses are aligned, so their low bits say nothing: take the product's high half. */
static uint32_t hash_of(uint64_t key)
{
    return (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static size_t home_of(const struct vt_map *map, uint32_t hash)
{
    return (size_t)(((uint64_t)hash * map->slot_count) >> 32);
}

static size_t after(const struct vt_map *map, size_t index)
{
    return (index + 1) & (map->slot_count - 1);
}

static uint64_t *entry_of(const struct vt_map *map, struct vt_map_slot slot)
{
    return (uint64_t *)map->entries + (slot.word - 1);
}

static uint32_t word_of(const struct vt_map *map, const uint64_t *entry)
{
    return (uint32_t)(entry - (const uint64_t *)map->entries) + 1;
}

/* The slot of `key`, or the empty one where it belongs. */
static inline struct vt_map_slot *probe(const struct vt_map *map, uint64_t key)
{
    uint32_t hash = hash_of(key);
    for (size_t index = home_of(map, hash);; index = after(map, index)) {
        struct vt_map_slot *slot = &map->slots[index];
        if (!slot->word || (slot->hash == hash && *entry_of(map, *slot) == key))
            return slot;
    }
}

static bool grow(struct vt_map *map)
{
    size_t capacity = map->capacity ? map->capacity * 2 : 8;
    size_t slot_count = capacity * (capacity <= MOST_WITH_SPARSE_INDEX ? 4 : 2);
    bool fits = capacity <= MAX_WORDS / (map->entry_bytes / sizeof(uint64_t));
    struct vt_map_slot *slots = fits ? calloc(slot_count, sizeof *slots) : NULL;
    char *entries = slots ? realloc(map->entries, capacity * map->entry_bytes) : NULL;
    if (!entries) {
        free(slots);
        return false;
    }
    free(map->slots);
    map->capacity = capacity;
    map->entries = entries;
    map->slot_count = slot_count;
    map->slots = slots;
    const uint64_t *entry;
    VT_MAP_EACH (map, entry)
        *probe(map, *entry) = (struct vt_map_slot){hash_of(*entry), word_of(map, entry)};
    return true;
}

void *vt_map_find(const struct vt_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    const struct vt_map_slot *slot = probe(map, key);
    return slot->word ? entry_of(map, *slot) : NULL;
}

void *vt_map_insert(struct vt_map *map, uint64_t key)
{
    if (!key || (map->count == map->capacity && !grow(map)))
        return NULL;
    struct vt_map_slot *slot = probe(map, key);
    if (slot->word)
        return entry_of(map, *slot);
    uint64_t *entry = (uint64_t *)(map->entries + map->count++ * map->entry_bytes);
    *entry = key;
    for (size_t i = 1; i < map->entry_bytes / sizeof *entry; i++) {
        entry[i] = 0;
        __asm__(""); /* not memset, whose masked stores stall the caller's next read */
    }
    *slot = (struct vt_map_slot){hash_of(key), word_of(map, entry)};
    return entry;
}

/* Pulls later slots of the same run back, so that no tombstones pile up. */
static void vacate(struct vt_map *map, size_t hole)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = after(map, hole); map->slots[i].word; i = after(map, i)) {
        if (((i - home_of(map, map->slots[i].hash)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].word = 0;
}

void vt_map_remove(struct vt_map *map, void *entry)
{
    vacate(map, (size_t)(probe(map, *(uint64_t *)entry) - map->slots));
    const uint64_t *last = (const uint64_t *)(map->entries + --map->count * map->entry_bytes);
    if (entry == last)
        return;
    probe(map, *last)->word = word_of(map, entry);
    memcpy(entry, last, map->entry_bytes);
}

void *vt_map_next(const struct vt_map *map, const void *previous)
{
    size_t at = previous ? (size_t)((const char *)previous - map->entries) + map->entry_bytes : 0;
    return at < map->count * map->entry_bytes ? map->entries + at : NULL;
}

void vt_map_clear(struct vt_map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct vt_map){.entry_bytes = map->entry_bytes};
}

uint64_t vt_hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = vt_hash(hash, (unsigned char)*text);
    return vt_hash(hash, 0x100);
}
