// Which code lies where in one process, kept true across dlopen, dlclose and exec.
//
// Each function that reads the process takes a target, which must always be that same process.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/object/object.h"

// A range of executable memory.
struct mapping {
    uint64_t start, end, file_offset;
    struct object *object; // NULL for generated code
    uint64_t head_addr;    // where the object's first bytes lie; 0 if they need no watching
    bool is_program;
    bool is_moved; // as in moved_code.h; `file_offset` then means nothing

    // For stale_mappings.h.
    uint64_t head_hash; // of what lay in place of the object's head while it was mapped; or 0
    bool is_stale;

    bool is_placed;
    bool has_bias; // false for a file that cannot be read
    uint64_t bias; // run-time address less ELF virtual address
};

typedef VEC(struct mapping) mapping_list;

enum { MOST_WATCHED = 12, PROGRAM_RANDOM_SIZE = 16 };

struct address_space {
    struct object_store *store;
    size_t page_size;
    mapping_list mappings;
    bool has_gaps;      // mappings have been dropped since the maps were read
    struct object *jit; // once generated code has been met

    // The kernel puts random bytes on the stack of each program that it starts, so an exec changes
    // them. Nothing else here is known while `start.random_addr` is 0.
    struct program_start start;
    uint8_t random[PROGRAM_RANDOM_SIZE];
    uint64_t random_addr; // where those were last found
    int64_t program_seen_ns;

    // Libraries that recent stacks went through. Another may take their addresses at any time.
    struct watched {
        uint64_t addr;   // 0 in a free slot
        int times_empty; // in a row, when the maps were read
    } watched[MOST_WATCHED];
    size_t next_watched;

    int64_t read_ns, read_cost_ns;
    struct int_map unmapped_pages; // that were looked for in vain, and when

    // For pmp/runtime, to remember what it has made of the mappings.
    struct {
        uint32_t set;
        int64_t as_of_ns;
    } runtimes;
};

void address_space_init(struct address_space *space, struct object_store *store, size_t page_size);
void address_space_deinit(struct address_space *space);

// For a process that is gone. It needs none of the checks and updates below.
void address_space_read_once(struct address_space *space, const struct target *target);

enum space_change { SPACE_SAME, SPACE_OTHER_LIBRARIES, SPACE_OTHER_PROGRAM };

// Call before taking a stack. It costs one small read of the process's memory.
enum space_change address_space_check(const struct address_space *space,
                                      const struct target *target);
// Reads again what the check found to have changed.
void address_space_update(struct address_space *space, const struct target *target,
                          enum space_change change);

// These give up objects, and leave it to the next check to have the maps read again. The first
// drops the mappings with `is_stale`, and the second all of them, and the generated code's object.
void address_space_drop_stale(struct address_space *space);
void address_space_drop_all(struct address_space *space);

// Call for each library that a stack went through. Returns false if it was no longer there, after
// reading the maps again.
bool address_space_watch(struct address_space *space, const struct target *target, uint64_t addr);

// Call when `addr` lies in no mapping, or in generated code. Returns whether it read the maps
// again, which it does only as often as it can afford.
bool address_space_reconsider(struct address_space *space, const struct target *target,
                              uint64_t addr);

// The mapping that holds `addr`, with its bias worked out; or NULL. Valid until the maps are read.
struct mapping *address_space_find(struct address_space *space, uint64_t addr);

// The object that stands for the process's generated code.
struct object *address_space_jit(struct address_space *space, const struct target *target);

// The object whose segments hold `addr`, data and .bss included, and the offset from its base.
struct object *address_space_locate(struct address_space *space, uint64_t addr, uint64_t *offset);
