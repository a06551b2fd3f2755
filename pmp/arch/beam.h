// The code that Erlang's JIT makes. On x86-64 it runs on the Erlang process's own stack, and goes
// over to the thread's for each call into C. On arm64 it stays on the thread's, and keeps the
// process's in another register.
#pragma once

#include "pmp/arch/code.h"

// The register that says which stack a frame is on.
extern const int beam_marker_register;
// The ones that point to the process, and to its stack.
extern const int beam_process_register, beam_stack_register;
// Whether a process's record has a place for one.
extern const bool beam_keeps_frame_pointer;
bool beam_is_on_threads_stack(const struct registers *frame);

// For code on the thread's stack: where it keeps the process's stack pointer meanwhile.
struct beam_saved_sp {
    bool is_known;
    bool is_in_memory; // at the register plus the offset
    int base;
    int32_t offset;
};
struct beam_saved_sp beam_find_saved_sp(struct code_reader code, uint64_t pc);

// Where code that the walk has come to first keeps its return address.
enum beam_exit {
    EXIT_BY_STACK, // the process's, as every caller of it does
    EXIT_BY_LINK,
    EXIT_BY_CODE,   // a shared stub's, which is left as native code is
    EXIT_BY_VENEER, // it only leads from a call to its target, and belongs to no function
};
enum beam_exit beam_find_exit(struct code_reader code, uint64_t pc, bool is_return, bool is_stub);
// A shared stub that starts at `start` may move its return address to a register that C preserves.
// Returns the one that has it at `pc`, or -1.
int beam_find_link_copy(struct code_reader code, uint64_t start, uint64_t pc);

// How many bytes the function at `start` has taken, at least, when it gets to the instruction that
// holds `addr`. Until its first call, they can hold old return addresses.
int32_t beam_fresh_frame_size(struct code_reader code, uint64_t start, uint64_t addr);
