#include "pmp/arch/beam.h"

#include "collapse/base/hash.h"
#include "collapse/base/memory.h"
#include "pmp/arch/x86_64/instruction.h"

// It points to the scheduler's state, which lies on the thread's stack just above all calls.
const int beam_marker_register = 3;
const int beam_process_register = 13;

bool beam_is_on_threads_stack(const struct registers *frame)
{
    enum { NEARBY = 1024 };
    return frame->value[beam_marker_register] - frame->value[REGISTER_SP] + NEARBY < 2 * NEARBY;
}

static bool moves_sp_by_value(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_MOVE && instruction.destination == RSP &&
           instruction.source == RSP;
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

// One pass is enough, since a jump backwards leads to code that has been reached before.
int32_t beam_fresh_frame_size(struct code_reader code, uint64_t start, uint64_t addr)
{
    enum { LONGEST_FUNCTION = 1 << 16, LARGEST_FRAME = 1 << 14, WORD = 8 };
    struct code_window window = {.reader = code};
    CLEANUP(int_map_deinit) struct int_map at_targets = {0}; // one more than the size
    int64_t size = 0;
    for (uint64_t pc = start; addr - start < LONGEST_FUNCTION;) {
        uint64_t by_jump = int_map_get(&at_targets, pc);
        size = by_jump ? (int64_t)by_jump - 1 : size;
        struct instruction next = instruction_decode(code_window_at(&window, pc));
        if (next.kind == INSTRUCTION_INVALID)
            break;
        pc += next.size;
        if (pc > addr)
            return (int32_t)size;
        if ((next.kind == INSTRUCTION_JUMP || next.kind == INSTRUCTION_BRANCH) && size)
            int_map_set(&at_targets, pc + next.value, size + 1);
        size += moves_sp_by_value(next)         ? -next.value
                : next.kind == INSTRUCTION_PUSH ? WORD
                : next.kind == INSTRUCTION_POP  ? -WORD
                                                : 0;
        // A call may never return, and then other code follows it.
        if (size < 0 || size > LARGEST_FRAME || next.kind == INSTRUCTION_LEAVE ||
            !(instruction_runs_on(next) || next.kind == INSTRUCTION_BRANCH))
            size = 0;
    }
    return 0;
}
