/* A hash table of fixed-size entries, each starting with its non-zero uint64_t key.
 * Entries lie side by side under a small index, so the hot path allocates nothing and touches
 * little of the host's cache; in return any insertion or removal invalidates pointers to them. A
 * failed allocation is reported, never fatal. */
#ifndef VT_MAP_H
#define VT_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vt_map {
    size_t entry_bytes;
    size_t count;
    size_t capacity;
    char *entries;
    size_t slot_count;
    struct vt_map_slot *slots;
};

#define VT_MAP_OF(type) ((struct vt_map){.entry_bytes = sizeof(type)})

void *vt_map_find(const struct vt_map *map, uint64_t key);
/* The entry for `key`, zeroed if it is new. NULL for key 0 or when memory runs out. */
void *vt_map_insert(struct vt_map *map, uint64_t key);
void vt_map_remove(struct vt_map *map, void *entry);
/* The entry after `previous` (NULL for the first), in no useful order. */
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
