#include "common/map.h"

#include <stdlib.h>
#include <string.h>

static uint64_t *entry_at(const struct vt_map *map, size_t index)
{
    return (uint64_t *)(map->entries + index * map->entry_bytes);
}

static size_t index_of(const struct vt_map *map, const void *entry)
{
    return (size_t)((const char *)entry - map->entries) / map->entry_bytes;
}

static size_t home_of(const struct vt_map *map, uint64_t key)
{
    /* Addresses are aligned, so their low bits say nothing: take the product's high half. */
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

/* The entry with `key`, or the empty one where it belongs. */
static uint64_t *probe(const struct vt_map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (*entry_at(map, index) && *entry_at(map, index) != key)
        index = (index + 1) & (map->capacity - 1);
    return entry_at(map, index);
}

static bool grow(struct vt_map *map)
{
    struct vt_map larger = *map;
    larger.capacity = map->capacity ? map->capacity * 2 : 16;
    larger.entries = calloc(larger.capacity, map->entry_bytes);
    if (!larger.entries)
        return false;
    const uint64_t *entry;
    VT_MAP_EACH (map, entry)
        memcpy(probe(&larger, *entry), entry, map->entry_bytes);
    free(map->entries);
    *map = larger;
    return true;
}

void *vt_map_find(const struct vt_map *map, uint64_t key)
{
    if (!map->count || !key)
        return NULL;
    uint64_t *entry = probe(map, key);
    return *entry ? entry : NULL;
}

void *vt_map_insert(struct vt_map *map, uint64_t key)
{
    if (!key || (map->count * 2 >= map->capacity && !grow(map)))
        return NULL;
    uint64_t *entry = probe(map, key);
    if (!*entry) {
        *entry = key;
        map->count++;
    }
    return entry;
}

void vt_map_remove(struct vt_map *map, void *entry)
{
    size_t mask = map->capacity - 1;
    size_t hole = index_of(map, entry);
    /* Pull later entries of the same run back, so that no tombstones pile up. */
    for (size_t i = (hole + 1) & mask; *entry_at(map, i); i = (i + 1) & mask) {
        size_t home = home_of(map, *entry_at(map, i));
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            memcpy(entry_at(map, hole), entry_at(map, i), map->entry_bytes);
            hole = i;
        }
    }
    memset(entry_at(map, hole), 0, map->entry_bytes);
    map->count--;
}

void *vt_map_next(const struct vt_map *map, const void *previous)
{
    for (size_t i = previous ? index_of(map, previous) + 1 : 0; i < map->capacity; i++)
        if (*entry_at(map, i))
            return entry_at(map, i);
    return NULL;
}

void vt_map_clear(struct vt_map *map)
{
    free(map->entries);
    *map = (struct vt_map){.entry_bytes = map->entry_bytes};
}

uint64_t vt_hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = vt_hash(hash, (unsigned char)*text);
    return vt_hash(hash, 0x100);
}
