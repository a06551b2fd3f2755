// The steps from one of Lisp's frames to the next.
#pragma once

#include "pmp/runtime/sbcl/code.h"
#include "pmp/runtime/sbcl/threads.h"

struct sbcl {
    struct lisp_codes codes;
    struct address_range entry; // the function through which C calls Lisp

    // Where Lisp has a stack of its own.
    struct address_range exit; // and the one through which Lisp may call C
    struct lisp_threads threads;
    bool is_on_own_stack; // the walk has come to that
};

// The name of the code at the walk's newest frame, or NULL if that is not Lisp's. It is added to
// the walk.
const char *sbcl_add_frame(struct sbcl *sbcl, struct language_walk *walk, struct code_reader code,
                           bool is_return, bool *is_routine);
// Where a routine or a trampoline returns to, or 0 if that is no call of Lisp's.
uint64_t sbcl_find_stubs_return(struct sbcl *sbcl, struct peek *memory, struct code_reader code,
                                const struct runtime_frame *frame);
// For code that has no name.
enum language_way sbcl_leave_trampoline(struct sbcl *sbcl, struct language_walk *walk,
                                        struct code_reader code, const struct runtime_frame *frame,
                                        struct registers *caller);
enum language_way sbcl_leave_named(struct code_reader code, const struct runtime_frame *frame,
                                   struct registers *caller);

language_step sbcl_step_on_shared_stack, sbcl_step_on_own_stack;
