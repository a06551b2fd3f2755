#include "collapse/base/hash.h"

#include "collapse/base/memory.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 8 };

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

static void index_place(struct hash_index *index, struct hash_slot slot)
{
    size_t i = slot.hash & index->mask;
    while (index->slots[i].row)
        i = (i + 1) & index->mask;
    index->slots[i] = slot;
}

void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t row)
{
    if (index->count * 2 >= index->mask) {
        struct hash_index old = *index;
        size_t capacity = old.slots ? (old.mask + 1) * 2 : FIRST_CAPACITY;
        index->slots = mem_zeroed(capacity, sizeof(*index->slots));
        index->mask = capacity - 1;
        for (size_t i = 0; old.slots && i <= old.mask; i++)
            if (old.slots[i].row)
                index_place(index, old.slots[i]);
        free(old.slots);
    }
    index_place(index, (struct hash_slot){(uint32_t)hash, row});
    index->count++;
}

void hash_index_deinit(struct hash_index *index)
{
    free(index->slots);
    *index = (struct hash_index){0};
}

// The key's entry, or the unused one where it would go.
static struct int_entry *map_probe(const struct int_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t i = hash_u64(key) & mask;
    while (map->entries[i].value && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

uint64_t int_map_get(const struct int_map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value : 0;
}

void int_map_set(struct int_map *map, uint64_t key, uint64_t value)
{
    if (map->count * 2 >= map->capacity) {
        struct int_map old = *map;
        map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
        map->entries = mem_zeroed(map->capacity, sizeof(*map->entries));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].value)
                *map_probe(map, old.entries[i].key) = old.entries[i];
        free(old.entries);
    }
    struct int_entry *entry = map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct int_entry){key, value};
}

void int_map_remove(struct int_map *map, uint64_t key)
{
    if (!int_map_get(map, key))
        return;
    struct int_entry *hole = map_probe(map, key);
    hole->value = 0;
    map->count--;
    // Entries that probed past the hole must be placed again.
    size_t mask = map->capacity - 1;
    for (size_t i = (hole - map->entries + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        struct int_entry moved = map->entries[i];
        map->entries[i].value = 0;
        *map_probe(map, moved.key) = moved;
    }
}

void int_map_deinit(struct int_map *map)
{
    free(map->entries);
    *map = (struct int_map){0};
}
