// What is known about one module's addresses. All zeros is nothing.
#pragma once

#include "collapse/profile/resolve.h"

struct answers {
    struct int_map by_address; // to a row, from 1
    VEC(struct answer {
        size_t first_frame;
        size_t frame_count;
        bool has_start;
        uint64_t start;
    })
    rows;
    VEC(struct source_frame) frames;
    struct strings strings;
};

// Keeps a copy, in place of any earlier answer.
void answers_set(struct answers *answers, uint64_t address, struct resolution found);
bool answers_has(const struct answers *answers, uint64_t address);
// The array lasts until the next answers_set, and its strings until answers_deinit.
struct resolution answers_get(const struct answers *answers, uint64_t address);
void answers_deinit(struct answers *answers);
