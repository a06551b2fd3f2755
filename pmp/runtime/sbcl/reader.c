#include "pmp/runtime/sbcl/reader.h"

#include "pmp/arch/sbcl.h"
#include "pmp/runtime/sbcl/code.h"

struct sbcl {
    struct lisp_codes codes;
    struct address_range entry; // the function through which C calls Lisp
};

static void close_sbcl(void *state)
{
    struct sbcl *sbcl = state;
    lisp_codes_clear(&sbcl->codes);
    free(sbcl);
}

// 0 if there is no such variable.
static uint64_t variable(const struct runtime_module *module, struct peek *memory, const char *name)
{
    struct address_range found = runtime_module_symbol(module, name);
    return found.start && found.size <= sizeof(uint64_t)
               ? peek_uint(memory, found.start, found.size)
               : 0;
}

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    if (!sbcl_shares_stack) {
        text_printf(trouble, "pmp does not know its frames on " MACHINE_NAME);
        return NULL;
    }
    uint64_t packages_addr = runtime_module_symbol(module, "lisp_package_vector").start;
    if (!packages_addr || !runtime_module_symbol(module, "TEXT_SPACE_START").start) {
        text_printf(trouble, "this SBCL is older than 2.2.9, or was built without immobile space");
        return NULL;
    }
    // The core has been loaded once there is a thread.
    if (!variable(module, memory, "all_threads") || !peek_word(memory, packages_addr))
        return NULL;
    struct address_range text = {variable(module, memory, "TEXT_SPACE_START"),
                                 variable(module, memory, "text_space_size")};
    struct address_range dynamic = {variable(module, memory, "DYNAMIC_SPACE_START"),
                                    variable(module, memory, "dynamic_space_size")};
    struct sbcl *sbcl = mem_zeroed(1, sizeof(*sbcl));
    *sbcl = (struct sbcl){{.heap.packages_addr = packages_addr, .spaces = {text, dynamic}},
                          runtime_module_symbol(module, "call_into_lisp_")};
    if (lisp_codes_check(&sbcl->codes, memory, variable(module, memory, "asm_routines_start")))
        return sbcl;
    close_sbcl(sbcl);
    if (module->has_had_time)
        text_printf(trouble, "this SBCL describes its functions in a way that pmp does not know");
    return NULL;
}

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

// The return address on top of the stack, or 0 if what lies there is none of Lisp's.
static uint64_t top_return(struct lisp_codes *codes, struct peek *memory, struct code_reader code,
                           const struct runtime_frame *frame)
{
    uint64_t top;
    return !frame->is_return &&
                   frame->stack.read(frame->stack.context, frame->registers.value[REGISTER_SP],
                                     &top) &&
                   code_follows_call(code, top) && lisp_codes_find(codes, memory, top - 1)
               ? top
               : 0;
}

static enum frame_step leave_routine(struct lisp_codes *codes, struct peek *memory,
                                     struct code_reader code, const struct runtime_frame *frame,
                                     struct registers *caller)
{
    uint64_t top = top_return(codes, memory, code, frame);
    if (top)
        return sbcl_leave_stub(code, &frame->registers, top, frame->stack, caller);
    enum frame_step step = leave_by_code(code, frame, caller);
    return step == FRAME_IMPLAUSIBLE && frame->is_return
               ? frame_step(&frame_pointer_layout, &frame->registers, false, frame->stack, caller)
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

// A call passes through a trampoline or two, which have no names. Their time is the caller's.
static enum language_way leave_nameless(struct lisp_codes *codes, struct language_walk *walk,
                                        struct code_reader code, const struct runtime_frame *frame,
                                        struct registers *caller)
{
    uint64_t top = registers_has(&frame->registers, REGISTER_FP)
                       ? top_return(codes, &walk->memory, code, frame)
                       : 0;
    if (!top)
        return LANGUAGE_NATIVE;
    vec_last(&walk->native)->is_dropped = true;
    return language_way_of(sbcl_leave_stub(code, &frame->registers, top, frame->stack, caller));
}

static enum language_way at_frame(void *state, struct language_walk *walk,
                                  const struct runtime_frame *frame, struct registers *caller)
{
    struct sbcl *sbcl = state;
    struct peek *memory = &walk->memory;
    if (vec_last(&walk->native)->file)
        return has_left_first_stack(sbcl, frame) ? LANGUAGE_AT_ROOT : LANGUAGE_NATIVE;
    struct peeked_code anywhere = {memory, 0, UINT64_MAX};
    struct code_reader code = peek_code(&anywhere);
    uint64_t pc = vec_last(&walk->native)->pc;
    const struct lisp_code *found = lisp_codes_find(&sbcl->codes, memory, pc);
    pc += frame->is_return ? 0 : sbcl_entry_size(code, pc);
    const char *name =
        found ? lisp_functions_name(&found->functions, pc - found->instructions.start) : NULL;
    if (!name)
        return leave_nameless(&sbcl->codes, walk, code, frame, caller);
    language_walk_add(
        walk, (struct language_frame){.function = name, .file = found->functions.names.data});
    if (!registers_has(&frame->registers, REGISTER_FP))
        return LANGUAGE_NEEDS_REGISTERS;
    if (!found->functions.are_routines)
        return language_way_of(
            frame->is_return
                ? frame_step(&frame_pointer_layout, &frame->registers, false, frame->stack, caller)
                : sbcl_leave_function(code, &frame->registers, frame->stack, caller));
    // This one takes the frame pointer of each frame that has something to clean up.
    if (text_ends_with(name, "::UNWIND"))
        return LANGUAGE_DEAD_END;
    return language_way_of(leave_routine(&sbcl->codes, memory, code, frame, caller));
}

const struct frame_reader sbcl_frame_reader = {
    .signature = "lisp_startup_options",
    .open = open_module,
    .close = close_sbcl,
    .at_frame = at_frame,
};
