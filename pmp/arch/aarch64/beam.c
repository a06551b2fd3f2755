#include "pmp/arch/beam.h"

#include "pmp/arch/instruction.h"

enum { STACK = 20, PROCESS = 21, FOR_VENEERS = 14, WORD = 8 };

const int beam_marker_register = PROCESS;
const int beam_process_register = PROCESS, beam_stack_register = STACK;
const bool beam_keeps_frame_pointer = false;

bool beam_is_on_threads_stack(const struct registers *frame)
{
    (void)frame;
    return true;
}

// Moves on along the way that takes no branch. False at its end.
static bool go_on(struct instruction instruction, uint64_t *pc)
{
    *pc += instruction.size + (instruction.kind == INSTRUCTION_JUMP ? instruction.value : 0);
    return instruction.kind != INSTRUCTION_INVALID && instruction.kind <= INSTRUCTION_CALL_INDIRECT;
}

// Around a call that may move the stack, the code stores the register in the process and loads it
// again.
struct beam_saved_sp beam_find_saved_sp(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 24 };
    for (int i = 0; i < BUDGET; i++) {
        struct instruction next = instruction_at(code, pc);
        bool is_second = next.second == STACK;
        if (next.kind == INSTRUCTION_LOAD && next.source == PROCESS &&
            (is_second || next.destination == STACK))
            return (struct beam_saved_sp){true, true, PROCESS,
                                          (int32_t)next.value + is_second * WORD};
        if (next.source == STACK || next.destination == STACK || is_second || !go_on(next, &pc))
            break;
    }
    return (struct beam_saved_sp){.is_known = true, .base = STACK};
}

static bool pops_link(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_LOAD && instruction.destination == REGISTER_LINK &&
           instruction.source == STACK;
}

// A function pushes the link register first of all, and pops it just before it returns or jumps on.
static bool has_popped_link(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 12 };
    for (uint64_t back = 1; back <= BUDGET; back++) {
        struct instruction before = instruction_at(code, pc - back * INSTRUCTION_SIZE);
        if (pops_link(before))
            return true;
        if (!instruction_runs_on(before) && before.kind != INSTRUCTION_BRANCH)
            break;
    }
    return false;
}

static bool is_in_veneer(struct code_reader code, uint64_t pc)
{
    enum { LONGEST = 5 };
    for (int i = 0; i < LONGEST; i++, pc += INSTRUCTION_SIZE) {
        struct instruction next = instruction_at(code, pc);
        if (!instruction_writes(next, FOR_VENEERS))
            return next.kind == INSTRUCTION_JUMP_INDIRECT && next.source == FOR_VENEERS;
    }
    return false;
}

// The stub that calls a native function stands in for an Erlang function, and returns as one does.
static enum beam_exit find_stubs_exit(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 40 };
    for (int i = 0; i < BUDGET; i++) {
        struct instruction next = instruction_at(code, pc);
        if (pops_link(next))
            return EXIT_BY_STACK;
        if (!go_on(next, &pc))
            break;
    }
    return EXIT_BY_CODE;
}

enum beam_exit beam_find_exit(struct code_reader code, uint64_t pc, bool is_return, bool is_stub)
{
    struct instruction next = instruction_at(code, pc);
    bool pushes_link = next.kind == INSTRUCTION_STORE && next.destination == STACK &&
                       next.source == REGISTER_LINK && next.writeback;
    if (!is_return && (pushes_link || has_popped_link(code, pc)))
        return EXIT_BY_LINK;
    if (!is_return && is_in_veneer(code, pc))
        return EXIT_BY_VENEER;
    return is_stub ? find_stubs_exit(code, pc) : EXIT_BY_STACK;
}

int beam_find_link_copy(struct code_reader code, uint64_t start, uint64_t pc)
{
    enum { FIRST_PRESERVED = 19, LAST_PRESERVED = 28 };
    struct instruction first = instruction_at(code, start);
    if (first.kind != INSTRUCTION_MOVE || first.source != REGISTER_LINK || first.value ||
        first.destination < FIRST_PRESERVED || first.destination > LAST_PRESERVED)
        return -1;
    return pc == start ? REGISTER_LINK : first.destination;
}
