// A made-up process as a target, for tests and fuzzers: it has the memory that it is given.
#pragma once

#include "pmp/target/target.h"

struct fake_region {
    uint64_t addr;
    struct bytes content; // not copied, so a test can change it later
    bool is_executable;
    const char *path; // of a file on this machine that it maps, or NULL
    uint64_t file_offset;
};

struct fake_target {
    struct target target;
    struct program_start start;
    VEC(struct fake_region) regions; // in order of address
};

// It has no memory yet, and no root folder.
void fake_target_init(struct fake_target *fake, size_t page_size);
void fake_target_deinit(struct fake_target *fake);

// Replaces any regions that it overlaps.
void fake_target_map(struct fake_target *fake, struct fake_region region);
