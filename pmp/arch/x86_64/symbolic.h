// Runs instructions on symbols instead of numbers: each register is described by the registers at
// the start, so the result holds for any thread that is there.
#pragma once

#include "pmp/arch/frame.h"
#include "pmp/arch/x86_64/instruction.h"

enum { MOST_STORES = 16 };

struct symbolic {
    struct frame_value registers[GENERAL_COUNT];
    // Words that have been written since the start, when the stack did not hold them yet.
    struct store {
        struct frame_value addr, value;
    } stores[MOST_STORES];
    size_t store_count;
    bool has_lost_stores;
    int opaque_count; // of stack pointers that follow from no register; each is a base of its own
};

struct symbolic symbolic_start(void);
// A call is taken to come back. Jumps and returns do nothing.
void symbolic_run(struct symbolic *state, struct instruction instruction);
// The caller's registers, if a return comes next and pops `extra` bytes besides. False if it is
// unknown where that leads.
bool symbolic_return(const struct symbolic *state, int64_t extra, struct frame_layout *layout);

// Whether two known values differ only by a constant, and by how much `a` is the greater.
bool symbolic_distance(struct frame_value a, struct frame_value b, int64_t *distance);
// Whether a register holds what it did at the start.
bool symbolic_is_unchanged(const struct symbolic *state, int number);
