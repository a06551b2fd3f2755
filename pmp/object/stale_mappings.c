#include "pmp/object/stale_mappings.h"

static unsigned stakes_of(const struct address_space *space)
{
    unsigned stakes = space->jit ? space->jit->stakes : 0;
    vec_each(mapping, &space->mappings)
        stakes |= mapping->object ? mapping->object->stakes : 0;
    return stakes;
}

bool stale_mappings_matter(const struct address_space *space)
{
    return stakes_of(space);
}

static bool runs_same_program(const struct address_space *space, const struct target *target)
{
    uint8_t random[PROGRAM_RANDOM_SIZE];
    return target_read_all(target, space->random_addr, random, sizeof(random)) &&
           memcmp(random, space->random, sizeof(random)) == 0;
}

// Never 0.
static uint64_t hash_head(const uint8_t *head, size_t size)
{
    return hash_bytes(head, size) | 1;
}

static uint64_t read_head_hash(const struct mapping *mapping, const struct target *target)
{
    uint8_t head[OBJECT_HEAD_SIZE];
    uint64_t addr = mapping->head_addr ?: mapping->start;
    return hash_head(head, target_read(target, addr, head, sizeof(head)));
}

static bool is_in_maps(const struct mapping *mapping, const struct maps *maps)
{
    vec_each(row, &maps->rows)
        if ((mapping->is_moved || (row->start < mapping->end && row->end > mapping->start)) &&
            row->inode == mapping->object->inode && row->device == mapping->object->device)
            return true;
    return false;
}

// `maps` are read when they are first needed.
static bool is_unloaded(struct mapping *mapping, const struct target *target, struct maps *maps)
{
    uint64_t found = read_head_hash(mapping, target);
    if (found == (mapping->head_hash ?: hash_head(mapping->object->head, OBJECT_HEAD_SIZE)))
        return false;
    if (!maps->rows.len && !target_read_maps(target, maps))
        return false;
    if (!is_in_maps(mapping, maps))
        return true;
    // The process has changed its head, or does not map it. That must not cost a read each time.
    if (read_head_hash(mapping, target) == found)
        mapping->head_hash = found;
    return false;
}

// 0 if it cannot be told.
static uint64_t read_root_mount(const struct target *target)
{
    CLEANUP(root_deinit) struct root root = root_of_target(target);
    return root.place.mount;
}

bool stale_mappings_find(struct address_space *space, const struct target *target, bool *found)
{
    if (!runs_same_program(space, target))
        return false;
    uint64_t root_mount = stakes_of(space) & STAKE_ROOT ? read_root_mount(target) : 0;
    CLEANUP(maps_deinit) struct maps maps = {0};
    vec_each(mapping, &space->mappings) {
        const struct object *object = mapping->object;
        unsigned stakes = object ? object->stakes : 0;
        mapping->is_stale =
            ((stakes & STAKE_ROOT) && root_mount && root_mount != object->pins.root_mount) ||
            ((stakes & STAKE_MAPPING) && !mapping->is_program &&
             is_unloaded(mapping, target, &maps));
        *found |= mapping->is_stale;
    }
    return true;
}
