#include "pmp/arch/beam.h"

#include "pmp/arch/instruction.h"

// It points to the scheduler's state, which lies on the thread's stack just above all calls.
const int beam_marker_register = 3;
const int beam_process_register = 13, beam_stack_register = REGISTER_SP;
const bool beam_keeps_frame_pointer = true;

bool beam_is_on_threads_stack(const struct registers *frame)
{
    enum { NEARBY = 1024 };
    return frame->value[beam_marker_register] - frame->value[REGISTER_SP] + NEARBY < 2 * NEARBY;
}

static struct beam_saved_sp saved_sp_of(struct instruction restoring)
{
    bool is_load = restoring.kind == INSTRUCTION_LOAD;
    if (restoring.source != RBP && restoring.source < R12)
        return (struct beam_saved_sp){0};
    return (struct beam_saved_sp){is_load || restoring.kind == INSTRUCTION_MOVE, is_load,
                                  restoring.source == RBP ? REGISTER_FP : restoring.source,
                                  (int32_t)restoring.value};
}

struct beam_saved_sp beam_find_saved_sp(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 100 };
    struct code_window window = {.reader = code};
    unsigned written = 0;
    for (int i = 0; i < BUDGET; i++) {
        struct instruction next = instruction_decode(code_window_at(&window, pc));
        if (next.kind == INSTRUCTION_INVALID || next.kind > INSTRUCTION_CALL_INDIRECT)
            break;
        if (next.destination == RSP && next.source > NO_REGISTER && next.source != RSP &&
            next.kind != INSTRUCTION_STORE)
            return written >> next.source & 1 ? (struct beam_saved_sp){0} : saved_sp_of(next);
        for (int number = 0; number < GENERAL_COUNT; number++)
            written |= (unsigned)instruction_writes(next, number) << number;
        pc += next.size + (next.kind == INSTRUCTION_JUMP ? next.value : 0);
    }
    return (struct beam_saved_sp){0};
}

enum beam_exit beam_find_exit(struct code_reader code, uint64_t pc, bool is_return, bool is_stub)
{
    (void)code, (void)pc, (void)is_return, (void)is_stub;
    return EXIT_BY_STACK;
}

int beam_find_link_copy(struct code_reader code, uint64_t start, uint64_t pc)
{
    (void)code, (void)start, (void)pc;
    return -1;
}
