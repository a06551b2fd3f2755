// Lisp's stack grows upwards. A frame starts with its caller's frame and its return address.
#include "pmp/arch/sbcl.h"

#include "pmp/arch/symbolic.h"

enum { FRAME = 26, STACK = 27, LAST_UNBOXED = 9, WORD = 8 };

const int sbcl_frame_register = FRAME;
const int sbcl_package_shift = 16;
const char sbcl_entry_symbol[] = "call_into_lisp";
const bool sbcl_has_immobile_space = false;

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
        bool falls = instruction_runs_on(before) || branches || instruction_calls(before);
        if (back == 1 ? falls : branches && *pc + before.size + before.value == after)
            return true;
    }
    return false;
}

// The frame register changes only shortly before a call or a return. Gives the instruction that has
// done so, or one that is invalid.
static struct instruction find_change_of_frame(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 12 };
    for (int i = 0; i < BUDGET && go_back(code, &pc); i++) {
        struct instruction before = instruction_at(code, pc);
        if (instruction_calls(before))
            break;
        if (instruction_writes(before, FRAME))
            return before;
    }
    return (struct instruction){.kind = INSTRUCTION_INVALID};
}

// What ends the way that takes no branch, but for one around a trap.
static enum instruction_kind find_exit(struct code_reader code, uint64_t pc, bool *keeps_link)
{
    enum { BUDGET = 16 };
    *keeps_link = true;
    for (int i = 0; i < BUDGET; i++, pc += INSTRUCTION_SIZE) {
        struct instruction next = instruction_at(code, pc);
        bool is_skipped = next.kind == INSTRUCTION_TRAP &&
                          instruction_at(code, pc - INSTRUCTION_SIZE).kind == INSTRUCTION_BRANCH;
        if (!instruction_runs_on(next) && next.kind != INSTRUCTION_BRANCH && !is_skipped)
            return instruction_calls(next) ? INSTRUCTION_CALL : next.kind;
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

// A routine that makes a call keeps its caller's registers elsewhere meanwhile, and puts them back
// before its next branch.
static struct symbolic run_ahead(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 64 };
    struct symbolic state = symbolic_start();
    for (int number = 0; number <= LAST_UNBOXED; number++)
        state.registers[number] = (struct frame_value)FRAME_SUM(number, 0);
    for (int i = 0; i < BUDGET; i++) {
        struct instruction next = instruction_at(code, pc);
        if (!instruction_runs_on(next) && next.kind != INSTRUCTION_JUMP)
            break;
        symbolic_run(&state, next);
        pc += INSTRUCTION_SIZE + (next.kind == INSTRUCTION_JUMP ? next.value : 0);
    }
    return state;
}

// 0 if it is unknown.
static uint64_t evaluate(struct frame_value value, const struct registers *frame,
                         struct word_reader stack)
{
    struct frame_layout layout = {value, .sp = FRAME_SUM(REGISTER_SP, 0)};
    struct registers found;
    return symbolic_is_usable(value) &&
                   frame_step(&layout, frame, true, stack, &found) == FRAME_STEPPED
               ? found.value[REGISTER_PC]
               : 0;
}

uint64_t sbcl_stubs_return(struct code_reader code, const struct registers *frame, bool is_return,
                           struct word_reader stack)
{
    struct frame_value link = run_ahead(code, frame->value[REGISTER_PC]).registers[REGISTER_LINK];
    return is_return && !link.loads ? 0 : evaluate(link, frame, stack);
}

enum frame_step sbcl_leave_stub(struct code_reader code, const struct registers *frame,
                                uint64_t return_addr, struct word_reader stack,
                                struct registers *caller)
{
    // Its caller may have made a frame for it, or it one for an error.
    if (find_change_of_frame(code, return_addr - INSTRUCTION_SIZE).kind != INSTRUCTION_INVALID ||
        find_change_of_frame(code, frame->value[REGISTER_PC]).kind != INSTRUCTION_INVALID)
        return FRAME_IMPLAUSIBLE;
    return_to(return_addr, frame->value[FRAME], frame, caller);
    if (registers_has(frame, STACK))
        registers_set(caller, STACK, frame->value[STACK]);
    // Another routine may have its return address in one of these.
    struct symbolic ahead = run_ahead(code, frame->value[REGISTER_PC]);
    for (int number = 0; number <= LAST_UNBOXED; number++)
        registers_set(caller, number, evaluate(ahead.registers[number], frame, stack));
    return FRAME_STEPPED;
}
