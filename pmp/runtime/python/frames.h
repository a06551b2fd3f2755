// Reads the frames of a thread that is still.
//
// Nothing is remembered from one sample to the next: Python gives the address of a function that it
// has freed to the next one, and often those of its name and its lines too.
#pragma once

#include "pmp/runtime/python/objects.h"

struct python_frame {
    uint64_t addr, code;
    uint64_t position; // as the frame has it
    int32_t copy;
    bool is_generator;

    uint64_t instruction_addr;
    struct language_frame shown; // with no function if the frame has not started
};

// The frames that one native call of the evaluator runs.
struct python_group {
    size_t first, count;
    uint64_t anchor; // an address in that call's own frame; 0 if unknown
};

// Innermost first. All zeros is empty.
struct python_stack {
    VEC(struct python_frame) frames;
    VEC(struct python_group) groups;
    bool is_cut, has_several_states;
    VEC(uint8_t) line_table;
};

void python_stack_deinit(struct python_stack *stack);

struct python_frame python_frame_read(const struct python_heap *heap, uint64_t addr);
// Whether it only stands for a native call of the evaluator.
bool python_frame_is_marker(const struct python_heap *heap, uint64_t addr);
// One of the layout's STATE values, for a coroutine or a generator and its frame.
int python_coroutine_state(const struct python_heap *heap, uint64_t coroutine, uint64_t frame);
// In bytes from the start of its bytecode, which is negative before its first instruction. It sets
// `instruction_addr` too.
bool python_frame_offset(const struct python_heap *heap, struct python_frame *frame,
                         int64_t *offset);

// Adds the frames of one thread state, up to `most` in all. False if a check fails. Only a version
// that has THREAD_CFRAME can pass over the innermost call of the evaluator.
bool python_stack_follow(struct python_stack *stack, struct python_heap *heap, uint64_t state,
                         size_t most, bool skips_innermost);
// Fills in the last two members of each frame. False if a check fails.
bool python_stack_name(struct python_stack *stack, struct python_heap *heap,
                       struct language_walk *walk);
