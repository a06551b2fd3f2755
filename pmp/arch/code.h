// What machine code says about its own stack frame, for when unwind tables or registers are
// missing. Nothing here looks at a stack: stale return addresses there would mislead.
#pragma once

#include "collapse/base/cursor.h"
#include "pmp/arch/frame.h"

struct code_reader {
    // Reads up to `size` bytes, and returns how many.
    size_t (*read)(void *context, uint64_t addr, void *buffer, size_t size);
    void *context;
};

// Follows the code from `pc` to a return, in at most `budget` instructions, adding up what it does
// to the stack. `after_call` says that `pc` is a return address.
bool code_follow_to_return(struct code_reader reader, uint64_t pc, bool after_call, size_t budget,
                           struct frame_layout *layout);

struct frame_size {
    enum {
        FRAME_NOT_LINKED, // the frame pointer is not this function's, or that cannot be shown
        FRAME_VARIABLE,   // it is, but alloca or realignment has moved the stack pointer
        FRAME_FIXED,
    } kind;
    int32_t fp_above_sp; // when fixed
};

// Follows a whole function from its first byte to the instruction that holds `offset`.
struct frame_size code_frame_size(struct bytes function, size_t offset);
// The same where the function's bounds are unknown, from the nearest frame-pointer prologue.
struct frame_size code_frame_size_near(struct code_reader reader, uint64_t addr);

// Whether a call instruction ends just before `addr`.
bool code_follows_call(struct code_reader reader, uint64_t addr);
// Whether the code at `addr` is the trampoline to which a signal handler returns.
bool code_is_signal_return(struct code_reader reader, uint64_t addr);
// Whether `addr` lies in "exit(entry(...))" with an indirect call, which is how musl starts a
// program and a thread. Meaningful only for code that never returns.
bool code_exits_with_result(struct code_reader reader, uint64_t addr);
// Whether the code before a system call's instruction asks for the call of this number.
bool code_loads_syscall_number(struct bytes code, long number);
