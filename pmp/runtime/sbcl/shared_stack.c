// Where each of Lisp's frames is a native frame, so that a copy of the stack is enough.
#include "pmp/arch/sbcl.h"
#include "pmp/runtime/sbcl/frames.h"

static enum frame_step leave_by_code(struct code_reader code, const struct runtime_frame *frame,
                                     struct registers *caller)
{
    struct code_question question = {frame->registers.value[REGISTER_PC], frame->is_return,
                                     .budget = 200};
    struct frame_layout layout;
    return code_way_has_layout(code_follow_to_return(code, question, &layout))
               ? frame_step(&layout, &frame->registers, false, frame->stack, caller)
               : FRAME_IMPLAUSIBLE;
}

static enum frame_step leave_routine(struct sbcl *sbcl, struct peek *memory,
                                     struct code_reader code, const struct runtime_frame *frame,
                                     struct registers *caller)
{
    uint64_t top = sbcl_find_stubs_return(sbcl, memory, code, frame);
    if (top)
        return sbcl_leave_stub(code, &frame->registers, top, frame->stack, caller);
    enum frame_step step = leave_by_code(code, frame, caller);
    return step == FRAME_IMPLAUSIBLE && frame->is_return
               ? sbcl_leave_frame(&frame->registers, frame->stack, caller)
               : step;
}

// The main thread leaves its own stack for one of Lisp's. To follow it back would take a stop.
static bool has_left_first_stack(const struct sbcl *sbcl, const struct runtime_frame *frame)
{
    enum { LARGEST_FRAME = 4096 };
    const uint64_t *value = frame->registers.value;
    return frame->is_return && address_range_has(sbcl->entry, value[REGISTER_PC]) &&
           registers_has(&frame->registers, REGISTER_FP) &&
           value[REGISTER_FP] - value[REGISTER_SP] > LARGEST_FRAME;
}

enum language_way sbcl_step_on_shared_stack(void *state, struct language_walk *walk,
                                            const struct runtime_frame *frame,
                                            struct registers *caller)
{
    struct sbcl *sbcl = state;
    if (vec_last(&walk->native)->file)
        return has_left_first_stack(sbcl, frame) ? LANGUAGE_AT_ROOT : LANGUAGE_NATIVE;
    struct peeked_code anywhere = {&walk->memory, 0, UINT64_MAX};
    struct code_reader code = peek_code(&anywhere);
    bool is_routine;
    const char *name = sbcl_add_frame(sbcl, walk, code, frame->is_return, &is_routine);
    if (!name)
        return sbcl_leave_trampoline(sbcl, walk, code, frame, caller);
    if (!registers_has(&frame->registers, sbcl_frame_register))
        return LANGUAGE_NEEDS_REGISTERS;
    if (!is_routine)
        return sbcl_leave_named(code, frame, caller);
    // This one takes the frame pointer of each frame that has something to clean up.
    if (text_ends_with(name, "::UNWIND"))
        return LANGUAGE_DEAD_END;
    return language_way_of(leave_routine(sbcl, &walk->memory, code, frame, caller));
}
