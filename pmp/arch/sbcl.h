// The code that SBCL compiles. Its frames are linked, but it is the caller that makes each one.
#pragma once

#include "pmp/arch/code.h"

// It points to the newest frame, and every step needs it. Unless SBCL_SHARES_STACK, no step changes
// the stack pointer.
extern const int sbcl_frame_register;
// Where in its header a symbol has its package's number, if it has it there.
extern const int sbcl_package_shift;
// The function of its runtime through which C calls Lisp.
extern const char sbcl_entry_symbol[];
// Whether every version that is read has a space for code that never moves.
extern const bool sbcl_has_immobile_space;

// A function starts by moving its return address into its frame, and SBCL may count that
// instruction as part of the function before. Returns its size if it is at `pc`, and otherwise 0.
size_t sbcl_entry_size(struct code_reader code, uint64_t pc);

// From a frame that is in a call.
enum frame_step sbcl_leave_frame(const struct registers *frame, struct word_reader stack,
                                 struct registers *caller);
// From one that was interrupted.
enum frame_step sbcl_leave_function(struct code_reader code, const struct registers *frame,
                                    struct word_reader stack, struct registers *caller);

// Where a routine or a trampoline that has no frame would return to, or 0.
uint64_t sbcl_stubs_return(struct code_reader code, const struct registers *frame, bool is_return,
                           struct word_reader stack);
enum frame_step sbcl_leave_stub(struct code_reader code, const struct registers *frame,
                                uint64_t return_addr, struct word_reader stack,
                                struct registers *caller);
