// Works out frames in code that lies in no readable file, from the code in the target's memory.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/target/target.h"

// All zeros is empty.
struct generated_code {
    struct int_map index; // by twice the address, plus is_return: one more than a place in `sites`
    VEC(struct code_site) sites;
};

void generated_code_deinit(struct generated_code *code);

// `is_return` says that `pc` is a return address. Answers as code_follow_to_return does.
enum code_way generated_code_way(struct generated_code *code, const struct target *target,
                                 uint64_t pc, bool is_return, struct frame_layout *layout);
