#include "pmp/runtime/sbcl/frames.h"

#include "pmp/arch/sbcl.h"

const char *sbcl_add_frame(struct sbcl *sbcl, struct language_walk *walk, struct code_reader code,
                           bool is_return, bool *is_routine)
{
    uint64_t pc = vec_last(&walk->native)->pc;
    const struct lisp_code *found = lisp_codes_find(&sbcl->codes, &walk->memory, pc);
    pc += is_return ? 0 : sbcl_entry_size(code, pc);
    const char *name =
        found ? lisp_functions_name(&found->functions, pc - found->instructions.start) : NULL;
    if (!name)
        return NULL;
    *is_routine = found->functions.are_routines;
    language_walk_add(
        walk, (struct language_frame){.function = name, .file = found->functions.names.data});
    return name;
}

uint64_t sbcl_find_stubs_return(struct sbcl *sbcl, struct peek *memory, struct code_reader code,
                                const struct runtime_frame *frame)
{
    uint64_t addr = registers_has(&frame->registers, sbcl_frame_register)
                        ? sbcl_stubs_return(code, &frame->registers, frame->is_return, frame->stack)
                        : 0;
    return addr && code_follows_call(code, addr) && lisp_codes_find(&sbcl->codes, memory, addr - 1)
               ? addr
               : 0;
}

// A call passes through one or two. Their time is the caller's.
enum language_way sbcl_leave_trampoline(struct sbcl *sbcl, struct language_walk *walk,
                                        struct code_reader code, const struct runtime_frame *frame,
                                        struct registers *caller)
{
    uint64_t addr = sbcl_find_stubs_return(sbcl, &walk->memory, code, frame);
    if (!addr)
        return LANGUAGE_NATIVE;
    vec_last(&walk->native)->is_dropped = true;
    return language_way_of(sbcl_leave_stub(code, &frame->registers, addr, frame->stack, caller));
}

enum language_way sbcl_leave_named(struct code_reader code, const struct runtime_frame *frame,
                                   struct registers *caller)
{
    return language_way_of(
        frame->is_return ? sbcl_leave_frame(&frame->registers, frame->stack, caller)
                         : sbcl_leave_function(code, &frame->registers, frame->stack, caller));
}
