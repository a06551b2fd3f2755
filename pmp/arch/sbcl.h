// The code that SBCL compiles. Its frames are linked, but it is the caller that makes each one.
#pragma once

#include "pmp/arch/code.h"

// False where Lisp has a stack of its own beside the thread's, which pmp does not read. The rest is
// then never called.
extern const bool sbcl_shares_stack;

// A function starts by moving its return address into its frame, and SBCL may count that
// instruction as part of the function before. Returns its size if it is at `pc`, and otherwise 0.
size_t sbcl_entry_size(struct code_reader code, uint64_t pc);

// These step from interrupted code, and need the frame pointer.
enum frame_step sbcl_leave_function(struct code_reader code, const struct registers *frame,
                                    struct word_reader stack, struct registers *caller);
// For a routine or a trampoline that has just been called, and has `return_addr` on top.
enum frame_step sbcl_leave_stub(struct code_reader code, const struct registers *frame,
                                uint64_t return_addr, struct word_reader stack,
                                struct registers *caller);
