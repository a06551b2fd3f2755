#include "pmp/arch/beam.h"

#include "collapse/base/hash.h"
#include "collapse/base/memory.h"
#include "pmp/arch/instruction.h"

static bool moves_sp_by_value(struct instruction instruction)
{
    int sp = beam_stack_register == REGISTER_SP ? GENERAL_SP : beam_stack_register;
    return instruction.kind == INSTRUCTION_MOVE && instruction.destination == sp &&
           instruction.source == sp;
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
