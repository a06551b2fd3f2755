// Finds the frames in generated code that its frame pointer would skip: a function in its prologue
// or epilogue, and a trampoline that links no frame.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/target/target.h"

// All zeros is empty.
struct generated_code {
    struct int_map linked; // return addresses at which the frame pointer is the way, to a handle
};

void generated_code_deinit(struct generated_code *code);

// `jit_handle` is that of the object that stands for the target's generated code. `is_return` says
// that `pc` is a return address. False where the frame pointer is the way.
bool generated_code_layout(struct generated_code *code, const struct target *target,
                           uint32_t jit_handle, uint64_t pc, bool is_return,
                           struct frame_layout *layout);
