// Where Lisp has a stack of its own, which can be read only while the thread is still.
//
// Nothing there says where the walk of the thread's stack would go on. So the function through
// which C calls Lisp stands for all the C behind it, as it does in SBCL's own backtrace.
#include "pmp/arch/sbcl.h"
#include "pmp/runtime/patterns.h"
#include "pmp/runtime/sbcl/frames.h"

static enum frame_step leave_frame_at(uint64_t addr, const struct runtime_frame *frame,
                                      struct registers *caller)
{
    struct registers there = frame->registers;
    registers_set(&there, sbcl_frame_register, addr);
    return addr ? sbcl_leave_frame(&there, frame->stack, caller) : FRAME_IMPLAUSIBLE;
}

static bool read_saved_registers(struct word_reader stack, uint64_t addr, struct registers *saved)
{
    *saved = (struct registers){.known = ALL_REGISTERS};
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (!stack.read(stack.context, addr + number * sizeof(uint64_t), &saved->value[number]))
            return false;
    return true;
}

// The kernel has saved all of them on the thread's stack, a little beyond the handler's frames.
// What is left there of an earlier signal can look the same, so a register counts only if all the
// copies agree on it.
static void find_interrupted_registers(struct word_reader stack, struct registers *registers)
{
    enum { FARTHEST = 16 << 10 };
    const uint64_t *known = registers->value, sp = known[REGISTER_SP];
    struct registers found = {0}, next;
    uint64_t pc;
    for (uint64_t addr = sp;
         addr - sp < FARTHEST && stack.read(stack.context, addr + REGISTER_PC * sizeof(pc), &pc);
         addr += sizeof(pc)) {
        if (pc != known[REGISTER_PC] || !read_saved_registers(stack, addr, &next) ||
            next.value[sbcl_frame_register] != known[sbcl_frame_register])
            continue;
        if (!found.known)
            found = next;
        for (int number = 0; number < REGISTER_COUNT; number++)
            if (found.value[number] != next.value[number])
                found.known &= ~(UINT64_C(1) << number);
    }
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (registers_has(&found, number))
            registers_set(registers, number, found.value[number]);
}

// A call of C, or a signal, leaves a frame that has the place at which Lisp will go on.
static enum language_way resume_at(struct sbcl *sbcl, struct peek *memory, uint64_t addr,
                                   const struct runtime_frame *frame, struct registers *caller)
{
    if (leave_frame_at(addr, frame, caller) != FRAME_STEPPED ||
        !lisp_codes_find(&sbcl->codes, memory, caller->value[REGISTER_PC]))
        return LANGUAGE_DEAD_END;
    find_interrupted_registers(frame->stack, caller);
    return LANGUAGE_INTERRUPTED;
}

// /proc does not show a blocked thread's frame register, but its record has a copy while it is in a
// call of C.
static bool find_callers_frame(struct sbcl *sbcl, struct language_walk *walk,
                               struct runtime_frame *frame)
{
    const uint64_t nearby = 256;
    uint64_t addr = lisp_threads_find_exit(&sbcl->threads, &walk->memory, walk->inner_tid);
    struct registers saved;
    if (leave_frame_at(addr, frame, &saved) != FRAME_STEPPED ||
        saved.value[REGISTER_PC] - frame->registers.value[REGISTER_PC] > nearby)
        return false;
    registers_set(&frame->registers, sbcl_frame_register, saved.value[sbcl_frame_register]);
    return true;
}

static bool enter_own_stack(struct sbcl *sbcl, struct language_walk *walk,
                            const struct runtime_frame *frame)
{
    if (!sbcl->is_on_own_stack) {
        const uint64_t *value = frame->registers.value;
        walk->marks[0] = (struct stack_mark){{value[REGISTER_PC], 1}, value[REGISTER_SP]};
        walk->has_unmarked_callers = true;
    }
    if (!walk->is_still) {
        walk->gap = GAP_NEEDS_STILLNESS;
        return false;
    }
    walk->relies_on_stillness = sbcl->is_on_own_stack = true;
    return true;
}

static enum language_way leave_routine(struct sbcl *sbcl, struct peek *memory,
                                       struct code_reader code, const char *name,
                                       const struct runtime_frame *frame, struct registers *caller)
{
    // These stand in a function's place, and have its frame.
    if (patterns_match(PATTERNS("*CALL-SYMBOL", "*:TAIL-CALL-*", "*:RETURN-MULTIPLE",
                                "*:UNDEFINED-TRAMP", "*:CLOSURE-TRAMP", "*-INSTANCE-TRAMP"),
                       name))
        return sbcl_leave_named(code, frame, caller);
    uint64_t addr =
        patterns_match(PATTERNS("*ALLOC*", "*LISTIFY-&REST", "THROW", "*%DATA-VECTOR-*"), name)
            ? sbcl_find_stubs_return(sbcl, memory, code, frame)
            : 0;
    const struct lisp_code *called_by = addr ? lisp_codes_find(&sbcl->codes, memory, addr) : NULL;
    if (!called_by ||
        sbcl_leave_stub(code, &frame->registers, addr, frame->stack, caller) != FRAME_STEPPED)
        return LANGUAGE_DEAD_END;
    // Another routine needs more of its registers than a caller is given.
    return called_by->functions.are_routines ? LANGUAGE_INTERRUPTED : LANGUAGE_CALLED;
}

static enum language_way step_in_lisp(struct sbcl *sbcl, struct language_walk *walk,
                                      struct runtime_frame frame, struct registers *caller)
{
    struct peeked_code anywhere = {&walk->memory, 0, UINT64_MAX};
    struct code_reader code = peek_code(&anywhere);
    bool is_routine;
    const char *name = sbcl_add_frame(sbcl, walk, code, frame.is_return, &is_routine);
    if (!name)
        return sbcl->is_on_own_stack ? LANGUAGE_DEAD_END
                                     : sbcl_leave_trampoline(sbcl, walk, code, &frame, caller);
    if (!enter_own_stack(sbcl, walk, &frame))
        return LANGUAGE_DEAD_END;
    // These are entered in a way that loses the place of the fault.
    if (patterns_match(
            PATTERNS("SB-KERNEL::*-EXHAUSTED-ERROR", "SB-KERNEL::UNDEFINED-ALIEN-VARIABLE-ERROR"),
            name))
        return LANGUAGE_DEAD_END;
    if (!registers_has(&frame.registers, sbcl_frame_register) &&
        !(frame.is_return && !is_routine && find_callers_frame(sbcl, walk, &frame)))
        return LANGUAGE_NEEDS_REGISTERS;
    return is_routine ? leave_routine(sbcl, &walk->memory, code, name, &frame, caller)
                      : sbcl_leave_named(code, &frame, caller);
}

enum language_way sbcl_step_on_own_stack(void *state, struct language_walk *walk,
                                         const struct runtime_frame *frame,
                                         struct registers *caller)
{
    struct sbcl *sbcl = state;
    const struct native_frame *newest = vec_last(&walk->native);
    sbcl->is_on_own_stack &= walk->native.len > 1;
    if (!newest->file)
        return step_in_lisp(sbcl, walk, *frame, caller);
    if (sbcl->is_on_own_stack) {
        uint64_t addr = frame->registers.value[sbcl_frame_register];
        return !address_range_has(sbcl->entry, newest->pc) ? LANGUAGE_DEAD_END
               : addr ? resume_at(sbcl, &walk->memory, addr, frame, caller)
                      : LANGUAGE_AT_ROOT;
    }
    if (!address_range_has(sbcl->exit, newest->pc))
        return LANGUAGE_NATIVE;
    return enter_own_stack(sbcl, walk, frame)
               ? resume_at(sbcl, &walk->memory,
                           lisp_threads_find_exit(&sbcl->threads, &walk->memory, walk->inner_tid),
                           frame, caller)
               : LANGUAGE_DEAD_END;
}
