// Finds the frames in generated code that its frame pointer would skip: a function in its prologue
// or epilogue, and a trampoline that links no frame, such as Python's.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/arch/code.h"

#include "pmp/object/address_space.h"

// All zeros is empty.
struct jit_layouts {
    struct int_map linked; // return addresses at which the frame pointer is the way, to a pid
};

void jit_layouts_deinit(struct jit_layouts *layouts);

// Whether a return address was put on the stack by the runtime, not by a call.
bool jit_address_is_planted(const struct address_space *space, uint64_t pc);

// False where the frame pointer is the way.
bool jit_layouts_find(struct jit_layouts *layouts, const struct address_space *space, uint64_t pc,
                      bool is_return, struct frame_layout *layout);
