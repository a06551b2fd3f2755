// What is known about one module's addresses. All zeros is nothing.
#pragma once

#include "collapse/profile/resolve.h"

struct address_names {
    struct int_map by_address; // to a row, from 1
    VEC(struct address_row {
        size_t first_frame;
        size_t frame_count;
        bool has_start;
        uint64_t start;
    })
    rows;
    VEC(struct source_frame) frames;
    struct strings strings;
};

// Keeps a copy, in place of any earlier one.
void address_names_set(struct address_names *names, uint64_t address, struct resolution found);
bool address_names_has(const struct address_names *names, uint64_t address);
// The array lasts until the next address_names_set, and its strings until address_names_deinit.
struct resolution address_names_get(const struct address_names *names, uint64_t address);
void address_names_deinit(struct address_names *names);
