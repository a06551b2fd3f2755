// Follows a function from its start along every path, and keeps one number for each instruction,
// such as how far the frame pointer lies above the stack pointer.
#pragma once

#include "pmp/arch/instruction.h"

// A state is a distance in bytes, or one of these.
enum { FLOW_UNSEEN = -1, FLOW_VARIABLE = -2, FLOW_NOT_LINKED = -3 };

struct flow_rule {
    int32_t first;
    int32_t (*after)(int32_t state, struct instruction instruction);
};

// FLOW_VARIABLE for a distance that no frame has.
int32_t flow_fixed(int64_t distance);

// The state on reaching the instruction that holds `offset`. In what `is_one_function`, code that
// nothing else reaches is taken for the cases of a switch.
int32_t flow_state_at(struct flow_rule rule, struct bytes code, size_t offset,
                      bool is_one_function);

// For a state that is the frame pointer less the stack pointer.
struct frame_size flow_frame_size(int32_t state);
