// Hash tables. All zeros is an empty one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t size);

static inline uint64_t hash_u64(uint64_t value)
{
    __uint128_t product = (__uint128_t)(value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

// Finds rows of the caller's own table by hash. Row numbers start at 1.
struct hash_index {
    struct hash_slot {
        uint32_t hash;
        uint32_t row;
    } * slots;
    size_t mask;
    size_t count;
};

// The row with this hash for which `matches` holds, or 0.
static inline uint32_t hash_index_find(const struct hash_index *index, uint64_t hash,
                                       bool (*matches)(const void *key, uint32_t row),
                                       const void *key)
{
    if (!index->slots)
        return 0;
    for (size_t i = (uint32_t)hash & index->mask;; i = (i + 1) & index->mask) {
        struct hash_slot slot = index->slots[i];
        if (!slot.row || (slot.hash == (uint32_t)hash && matches(key, slot.row)))
            return slot.row;
    }
}

void hash_index_add(struct hash_index *index, uint64_t hash, uint32_t row);
void hash_index_deinit(struct hash_index *index);

// Maps any 64-bit key to a value that is not zero, such as a row number or a pointer.
struct int_map {
    struct int_entry {
        uint64_t key;
        uint64_t value; // 0 in an unused entry
    } * entries;
    size_t capacity;
    size_t count;
};

// The key's value, or 0.
uint64_t int_map_get(const struct int_map *map, uint64_t key);
void int_map_set(struct int_map *map, uint64_t key, uint64_t value);
void int_map_remove(struct int_map *map, uint64_t key);
void int_map_deinit(struct int_map *map);
