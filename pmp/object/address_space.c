#include "pmp/object/address_space.h"

#include "collapse/base/clock.h"
#include "pmp/object/moved_code.h"

enum { MOST_MAPPINGS = 1 << 17, MOST_UNMAPPED_PAGES = 4096 };

void address_space_init(struct address_space *space, struct object_store *store, size_t page_size)
{
    *space = (struct address_space){.store = store, .page_size = page_size};
}

void address_space_deinit(struct address_space *space)
{
    address_space_drop_all(space);
    int_map_deinit(&space->unmapped_pages);
}

static void release_mappings(struct address_space *space)
{
    vec_each(mapping, &space->mappings)
        object_store_release(space->store, mapping->object);
    vec_deinit(&space->mappings);
}

static void release_jit(struct address_space *space)
{
    object_store_release(space->store, space->jit);
    space->jit = NULL;
}

void address_space_drop_all(struct address_space *space)
{
    release_mappings(space);
    release_jit(space);
    space->has_gaps = true;
}

void address_space_drop_stale(struct address_space *space)
{
    size_t kept = 0;
    vec_each(mapping, &space->mappings) {
        if (mapping->is_stale)
            object_store_release(space->store, mapping->object);
        else
            space->mappings.data[kept++] = *mapping;
    }
    space->mappings.len = kept;
    space->has_gaps = true;
}

static struct mapping *search(const struct address_space *space, uint64_t addr)
{
    size_t count = vec_count_up_to(&space->mappings, start, addr);
    struct mapping *mapping = count ? &space->mappings.data[count - 1] : NULL;
    return mapping && addr < mapping->end ? mapping : NULL;
}

// A file's segments follow its first one closely.
static const struct map_row *find_head_row(const struct maps *maps, const struct map_row *row)
{
    enum { MOST_ROWS_BACK = 16 };
    for (ptrdiff_t back = 0; row->inode && back < MOST_ROWS_BACK && back <= row - maps->rows.data;
         back++)
        if (row[-back].inode == row->inode && row[-back].device == row->device &&
            !row[-back].file_offset)
            return row[-back].is_readable ? &row[-back] : NULL;
    return NULL;
}

enum reading {
    FOR_NEW_CODE, // what is known is taken to be unchanged
    FOR_CHANGED_CODE,
    FOR_NEW_PROGRAM,
};

// `code_addr` is where the row's file has code.
static struct mapping make_mapping(const struct address_space *space, struct object_query query,
                                   uint64_t code_addr, enum reading reading)
{
    const struct map_row *row = query.row, *head = find_head_row(query.maps, row);
    const struct mapping *previous = reading == FOR_NEW_PROGRAM ? NULL : search(space, code_addr);
    query.head_row = head;
    query.previous = previous ? previous->object : NULL;
    query.recheck = reading != FOR_NEW_CODE;
    struct object *object = object_store_find(space->store, &query);
    bool is_program = head && space->start.headers_addr - head->start < head->end - head->start;
    return (struct mapping){
        .start = row->start,
        .end = row->end,
        .file_offset = row->file_offset,
        .object = object,
        .head_addr = object && head && !is_program ? head->start : 0,
        .is_program = is_program,
        .head_hash = previous && previous->object == object ? previous->head_hash : 0,
    };
}

static bool make_moved_mapping(const struct address_space *space, struct object_query query,
                               enum reading reading, struct mapping *moved)
{
    const struct map_row *row = query.row;
    query.row = row->path[0] == '[' && !text_starts_with(row->path, "[anon")
                    ? NULL
                    : moved_code_neighbour(query.maps, row);
    if (!query.row)
        return false;
    *moved = make_mapping(space, query, row->start, reading);
    const struct elf_file *elf = moved->object ? object_parse(moved->object) : NULL;
    if (!elf || !moved_code_confirm(query.target, row, query.row, elf, &moved->bias)) {
        object_store_release(space->store, moved->object);
        return false;
    }
    moved->start = row->start;
    moved->end = row->end;
    moved->is_program |= space->start.headers_addr - row->start < row->end - row->start;
    moved->is_moved = moved->is_placed = moved->has_bias = true;
    return true;
}

// A process that has gone keeps its last maps, for the stacks already taken.
static bool read_mappings(struct address_space *space, const struct target *target,
                          enum reading reading)
{
    CLEANUP(root_deinit) struct root root = root_of_target(target);
    int64_t start_ns = clock_now_ns();
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!target_read_maps(target, &maps))
        return false;
    space->read_cost_ns = clock_now_ns() - start_ns;
    mapping_list mappings = {0};
    vec_each(row, &maps.rows) {
        if (!row->is_executable || strcmp(row->path, "[vsyscall]") == 0 ||
            strcmp(row->path, "[stack]") == 0 || mappings.len == MOST_MAPPINGS)
            continue;
        struct object_query query = {target, root, &maps, .row = row};
        struct mapping mapping;
        if (!make_moved_mapping(space, query, reading, &mapping))
            mapping = make_mapping(space, query, row->start, reading);
        vec_push(&mappings, mapping);
    }
    release_mappings(space);
    space->mappings = mappings;
    space->has_gaps = false;
    space->read_ns = clock_now_ns();
    return true;
}

// The random bytes are read first, so that an exec at any later moment shows as a change in them.
static void read_program(struct address_space *space, const struct target *target)
{
    space->start = target_read_start(target);
    if (!space->start.random_addr)
        return;
    uint8_t random[PROGRAM_RANDOM_SIZE];
    bool is_read = target_read_all(target, space->start.random_addr, random, sizeof(random));
    // The check fails through a thread that has just exited, too.
    bool is_same =
        is_read && space->program_seen_ns && memcmp(random, space->random, sizeof(random)) == 0;
    if (!is_read || !read_mappings(space, target, is_same ? FOR_CHANGED_CODE : FOR_NEW_PROGRAM)) {
        space->start.random_addr = 0;
        return;
    }
    if (is_same)
        return;
    memcpy(space->random, random, sizeof(random));
    space->random_addr = space->start.random_addr;
    space->program_seen_ns = clock_now_ns();
    release_jit(space);
    memset(space->watched, 0, sizeof(space->watched));
    int_map_deinit(&space->unmapped_pages);
}

void address_space_read_once(struct address_space *space, const struct target *target)
{
    space->start = target_read_start(target);
    read_mappings(space, target, FOR_NEW_PROGRAM);
}

enum space_change address_space_check(const struct address_space *space,
                                      const struct target *target)
{
    struct iovec ranges[1 + MOST_WATCHED] = {
        {(void *)space->start.random_addr, PROGRAM_RANDOM_SIZE}};
    const struct object *expected[MOST_WATCHED];
    size_t count = 0;
    bool same = !space->has_gaps;
    for (const struct watched *slot = space->watched; slot < space->watched + MOST_WATCHED;
         slot++) {
        const struct mapping *mapping = slot->addr ? search(space, slot->addr) : NULL;
        char byte;
        if (mapping && mapping->head_addr) {
            expected[count++] = mapping->object;
            ranges[count] = (struct iovec){(void *)mapping->head_addr, OBJECT_HEAD_SIZE};
        } else if (slot->addr) {
            // Its library has been unloaded, and the next one will probably come to the same place.
            same &= !target_read(target, slot->addr, &byte, 1);
        }
    }

    uint8_t found[PROGRAM_RANDOM_SIZE + MOST_WATCHED * OBJECT_HEAD_SIZE];
    size_t size = space->start.random_addr ? target_gather(target, ranges, 1 + count, found) : 0;
    if (size < PROGRAM_RANDOM_SIZE || memcmp(found, space->random, PROGRAM_RANDOM_SIZE) != 0)
        return SPACE_OTHER_PROGRAM;
    same &= size == PROGRAM_RANDOM_SIZE + count * OBJECT_HEAD_SIZE;
    for (size_t i = 0; same && i < count; i++)
        same = memcmp(found + PROGRAM_RANDOM_SIZE + i * OBJECT_HEAD_SIZE, expected[i]->head,
                      OBJECT_HEAD_SIZE) == 0;
    return same ? SPACE_SAME : SPACE_OTHER_LIBRARIES;
}

void address_space_update(struct address_space *space, const struct target *target,
                          enum space_change change)
{
    enum { MOST_TIMES_EMPTY = 8 };
    if (change == SPACE_OTHER_PROGRAM)
        read_program(space, target);
    if (change != SPACE_OTHER_LIBRARIES || !read_mappings(space, target, FOR_CHANGED_CODE))
        return;
    for (struct watched *slot = space->watched; slot < space->watched + MOST_WATCHED; slot++) {
        const struct mapping *mapping = search(space, slot->addr);
        slot->times_empty = mapping && mapping->head_addr ? 0 : slot->times_empty + 1;
        if (slot->times_empty > MOST_TIMES_EMPTY)
            *slot = (struct watched){0};
    }
}

bool address_space_watch(struct address_space *space, const struct target *target, uint64_t addr)
{
    const struct mapping *mapping = search(space, addr);
    if (!mapping || !mapping->head_addr)
        return true;
    for (size_t i = 0; i < MOST_WATCHED; i++)
        if (space->watched[i].addr >= mapping->start && space->watched[i].addr < mapping->end)
            return true;
    space->watched[space->next_watched++ % MOST_WATCHED] = (struct watched){addr, 0};
    uint8_t head[OBJECT_HEAD_SIZE];
    if (target_read(target, mapping->head_addr, head, sizeof(head)) == sizeof(head) &&
        memcmp(head, mapping->object->head, sizeof(head)) == 0)
        return true;
    return !read_mappings(space, target, FOR_CHANGED_CODE);
}

bool address_space_reconsider(struct address_space *space, const struct target *target,
                              uint64_t addr)
{
    // Reading the maps holds a lock that the target's mmap and munmap need.
    const int64_t patience_ns = 2 * NS_PER_S, rest_per_read = 20, cheap_ns = 500 * NS_PER_US;
    int64_t now_ns = clock_now_ns(), since_ns = now_ns - space->read_ns;
    uint64_t page = addr / space->page_size;
    int64_t tried_ns = (int64_t)int_map_get(&space->unmapped_pages, page);
    if (search(space, addr) ? since_ns < patience_ns : tried_ns && now_ns - tried_ns < patience_ns)
        return false;
    if (space->read_cost_ns > cheap_ns && since_ns < rest_per_read * space->read_cost_ns)
        return false;
    if (!read_mappings(space, target, FOR_NEW_CODE))
        return false;
    if (space->unmapped_pages.count > MOST_UNMAPPED_PAGES)
        int_map_deinit(&space->unmapped_pages);
    if (!search(space, addr))
        int_map_set(&space->unmapped_pages, page, now_ns);
    return true;
}

static void place(struct mapping *mapping, size_t page_size)
{
    mapping->is_placed = true;
    const struct elf_file *elf = mapping->object ? object_parse(mapping->object) : NULL;
    if (!elf)
        return;
    vec_each(segment, &elf->segments) {
        if (!elf_segment_bias(segment, mapping->start, mapping->file_offset, page_size,
                              &mapping->bias))
            continue;
        mapping->has_bias = true;
        if (segment->p_flags & PF_X)
            return;
    }
}

struct mapping *address_space_find(struct address_space *space, uint64_t addr)
{
    struct mapping *mapping = search(space, addr);
    if (mapping && !mapping->is_placed)
        place(mapping, space->page_size);
    return mapping;
}

struct object *address_space_jit(struct address_space *space, const struct target *target)
{
    if (!space->jit)
        space->jit = object_store_add_jit(space->store, target);
    return space->jit;
}

struct object *address_space_locate(struct address_space *space, uint64_t addr, uint64_t *offset)
{
    vec_each(mapping, &space->mappings) {
        if (!address_space_find(space, mapping->start)->has_bias)
            continue;
        const struct elf_file *elf = mapping->object->elf;
        uint64_t elf_vaddr = addr - mapping->bias;
        vec_each(segment, &elf->segments) {
            if (segment->p_type == PT_LOAD && elf_vaddr - segment->p_vaddr < segment->p_memsz) {
                *offset = elf_vaddr - elf->base_vaddr;
                return mapping->object;
            }
        }
    }
    return NULL;
}
