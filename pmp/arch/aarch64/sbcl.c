// Lisp's stack grows upwards. A frame starts with its caller's frame and its return address.
#include "pmp/arch/sbcl.h"

#include "pmp/arch/instruction.h"

enum { FRAME = 26, STACK = 27, WORD = 8 };

const int sbcl_frame_register = FRAME;
const int sbcl_package_shift = 16;

size_t sbcl_entry_size(struct code_reader code, uint64_t pc)
{
    struct instruction next = instruction_at(code, pc);
    return next.kind == INSTRUCTION_STORE && next.destination == FRAME &&
                   next.source == REGISTER_LINK && next.value == WORD
               ? INSTRUCTION_SIZE
               : 0;
}

// Moves to an instruction that can run just before the one at `pc`. False if none is near.
static bool go_back(struct code_reader code, uint64_t *pc)
{
    enum { FARTHEST_BRANCH = 8 };
    uint64_t after = *pc;
    for (int back = 1; back <= FARTHEST_BRANCH; back++) {
        *pc -= INSTRUCTION_SIZE;
        struct instruction before = instruction_at(code, *pc);
        bool branches = before.kind == INSTRUCTION_BRANCH;
        bool falls = instruction_runs_on(before) || branches || before.kind == INSTRUCTION_CALL ||
                     before.kind == INSTRUCTION_CALL_INDIRECT;
        if (back == 1 ? falls : branches && *pc + before.size + before.value == after)
            return true;
    }
    return false;
}

static bool is_call(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_CALL || instruction.kind == INSTRUCTION_CALL_INDIRECT;
}

// The frame register changes only shortly before a call or a return. Gives the instruction that has
// done so, or one that is invalid.
static struct instruction find_change_of_frame(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 12 };
    for (int i = 0; i < BUDGET && go_back(code, &pc); i++) {
        struct instruction before = instruction_at(code, pc);
        if (is_call(before))
            break;
        if (instruction_writes(before, FRAME))
            return before;
    }
    return (struct instruction){.kind = INSTRUCTION_INVALID};
}

// What ends the way that takes no branch.
static enum instruction_kind find_exit(struct code_reader code, uint64_t pc, bool *keeps_link)
{
    enum { BUDGET = 16 };
    *keeps_link = true;
    for (int i = 0; i < BUDGET; i++, pc += INSTRUCTION_SIZE) {
        struct instruction next = instruction_at(code, pc);
        if (!instruction_runs_on(next) && next.kind != INSTRUCTION_BRANCH)
            return is_call(next) ? INSTRUCTION_CALL : next.kind;
        *keeps_link &= !instruction_writes(next, REGISTER_LINK);
    }
    return INSTRUCTION_INVALID;
}

static enum frame_step return_to(uint64_t pc, uint64_t callers_frame, const struct registers *frame,
                                 struct registers *caller)
{
    *caller = (struct registers){0};
    registers_set(caller, REGISTER_PC, pc);
    registers_set(caller, REGISTER_SP, frame->value[REGISTER_SP]);
    registers_set(caller, FRAME, callers_frame);
    return FRAME_STEPPED;
}

// `pc` is the return address, or 0 if the frame at `addr` has that.
static enum frame_step leave(uint64_t addr, uint64_t pc, const struct registers *frame,
                             struct word_reader stack, struct registers *caller)
{
    uint64_t callers_frame;
    if (!stack.read(stack.context, addr, &callers_frame) ||
        (!pc && !stack.read(stack.context, addr + WORD, &pc)))
        return FRAME_UNREADABLE;
    return callers_frame < addr && callers_frame % WORD == 0
               ? return_to(pc, callers_frame, frame, caller)
               : FRAME_IMPLAUSIBLE;
}

enum frame_step sbcl_leave_frame(const struct registers *frame, struct word_reader stack,
                                 struct registers *caller)
{
    return leave(frame->value[FRAME], 0, frame, stack, caller);
}

enum frame_step sbcl_leave_function(struct code_reader code, const struct registers *frame,
                                    struct word_reader stack, struct registers *caller)
{
    uint64_t pc = frame->value[REGISTER_PC], own = frame->value[FRAME], link = 0;
    bool has_link = registers_link(frame, &link) && link, keeps_link;
    if (sbcl_entry_size(code, pc))
        return has_link ? leave(own, link, frame, stack, caller) : FRAME_IMPLAUSIBLE;
    struct instruction change = find_change_of_frame(code, pc);
    if (change.kind == INSTRUCTION_INVALID)
        return leave(own, 0, frame, stack, caller);
    enum instruction_kind exit = find_exit(code, pc, &keeps_link);
    if (exit == INSTRUCTION_RETURN && keeps_link && has_link)
        return return_to(link, own, frame, caller);
    if (exit != INSTRUCTION_CALL || change.kind != INSTRUCTION_MOVE)
        return FRAME_IMPLAUSIBLE;
    // It is the callee's frame by now.
    return stack.read(stack.context, own, &own) ? leave(own, 0, frame, stack, caller)
                                                : FRAME_UNREADABLE;
}

// A routine that calls C keeps the link register on Lisp's stack meanwhile.
uint64_t sbcl_stubs_return(struct code_reader code, const struct registers *frame, bool is_return,
                           struct word_reader stack)
{
    enum { LONGEST = 64 };
    uint64_t pc = frame->value[REGISTER_PC], link;
    for (int i = 0; i < LONGEST; i++, pc += INSTRUCTION_SIZE) {
        struct instruction next = instruction_at(code, pc);
        if (next.kind == INSTRUCTION_LOAD && next.destination == REGISTER_LINK &&
            next.source == STACK)
            return registers_has(frame, STACK) &&
                           stack.read(stack.context, frame->value[STACK] + next.value, &link)
                       ? link
                       : 0;
        if (!instruction_runs_on(next))
            break;
    }
    return !is_return && registers_link(frame, &link) ? link : 0;
}

enum frame_step sbcl_leave_stub(struct code_reader code, const struct registers *frame,
                                uint64_t return_addr, struct word_reader stack,
                                struct registers *caller)
{
    (void)stack;
    // Its caller may have made a frame for it, or it one for an error.
    if (find_change_of_frame(code, return_addr - INSTRUCTION_SIZE).kind != INSTRUCTION_INVALID ||
        find_change_of_frame(code, frame->value[REGISTER_PC]).kind != INSTRUCTION_INVALID)
        return FRAME_IMPLAUSIBLE;
    return_to(return_addr, frame->value[FRAME], frame, caller);
    if (registers_has(frame, STACK))
        registers_set(caller, STACK, frame->value[STACK]);
    return FRAME_STEPPED;
}
