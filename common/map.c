#include "common/map.h"

#include <stdlib.h>

#define MAX_WORDS (UINT32_MAX - 1)
/* A sparser index has fewer collisions, which is worth the memory while it is small. */
#define MOST_WITH_SPARSE_INDEX 8192

bool vt_map_grow(struct vt_map *map)
{
    size_t capacity = map->capacity ? map->capacity * 2 : 8;
    size_t slot_count = capacity * (capacity <= MOST_WITH_SPARSE_INDEX ? 4 : 2);
    bool fits = capacity <= MAX_WORDS / (map->entry_bytes / sizeof(uint64_t));
    struct vt_map_slot *slots = fits ? calloc(slot_count, sizeof *slots) : NULL;
    uint64_t *entries = slots ? realloc(map->entries, capacity * map->entry_bytes) : NULL;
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
        *vt_map_probe(map, *entry) =
            (struct vt_map_slot){vt_map_hash(*entry), (uint32_t)(entry - entries) + 1};
    return true;
}

/* Pulls later slots of the same run back, so that no tombstones pile up. */
void vt_map_close_up(struct vt_map *map, size_t hole)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = vt_map_after(map, hole); map->slots[i].word; i = vt_map_after(map, i)) {
        if (((i - vt_map_home(map, map->slots[i].hash)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].word = 0;
}

void *vt_map_next(const struct vt_map *map, const void *previous)
{
    size_t words = map->entry_bytes / sizeof(uint64_t);
    for (size_t at = previous ? (size_t)((const uint64_t *)previous - map->entries) + words : 0;
         at < map->used_words; at += words)
        if (map->entries[at])
            return &map->entries[at];
    return NULL;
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
