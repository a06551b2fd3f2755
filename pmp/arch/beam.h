// The code that Erlang's JIT makes. It runs on the Erlang process's own stack, and goes over to the
// thread's for each call into C.
#pragma once

#include "pmp/arch/code.h"

// The register that says which stack a frame is on.
extern const int beam_marker_register;
// The one that points to the process.
extern const int beam_process_register;
bool beam_is_on_threads_stack(const struct registers *frame);

// For code on the thread's stack: where it keeps the process's stack pointer meanwhile.
struct beam_saved_sp {
    bool is_known;
    bool is_in_memory; // at the register plus the offset
    int base;
    int32_t offset;
};
struct beam_saved_sp beam_find_saved_sp(struct code_reader code, uint64_t pc);

// How many bytes the function at `start` has taken, at least, when it gets to the instruction that
// holds `addr`. Until its first call, they can hold old return addresses.
int32_t beam_fresh_frame_size(struct code_reader code, uint64_t start, uint64_t addr);
