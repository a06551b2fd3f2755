// Reads instructions one after the other.
#include "pmp/arch/instruction.h"

struct bytes code_window_at(struct code_window *window, uint64_t pc)
{
    uint64_t into = pc - window->addr;
    if (into > window->size || window->size - into < MAX_INSTRUCTION_SIZE) {
        window->addr = pc;
        window->size =
            window->reader.read(window->reader.context, pc, window->bytes, sizeof(window->bytes));
        into = 0;
    }
    return (struct bytes){window->bytes + into, window->size - into};
}

struct code_loop code_next_loop(struct code_reader reader, uint64_t from, uint64_t limit)
{
    struct code_window window = {.reader = reader};
    while (from < limit) {
        struct instruction next = instruction_decode(code_window_at(&window, from));
        if (next.kind == INSTRUCTION_INVALID || next.kind == INSTRUCTION_RETURN)
            break;
        from += next.size;
        if ((next.kind == INSTRUCTION_JUMP || next.kind == INSTRUCTION_BRANCH) && next.value < 0)
            return (struct code_loop){from + next.value, from};
    }
    return (struct code_loop){0};
}

bool code_moves_sp(struct bytes function)
{
    for (size_t at = 0; at < function.size;) {
        struct instruction instruction =
            instruction_decode((struct bytes){function.data + at, function.size - at});
        if (instruction_writes(instruction, GENERAL_SP))
            return true;
        at += instruction.size ?: MIN_INSTRUCTION_SIZE;
    }
    return false;
}

// A CPU that pushes makes no room ahead. The others store two words at once.
bool code_fills_slot(struct code_reader reader, uint64_t pc, uint64_t above_sp)
{
    struct code_window window = {.reader = reader};
    if (!HAS_LINK_REGISTER)
        return false;
    struct instruction next = instruction_decode(code_window_at(&window, pc));
    return next.kind == INSTRUCTION_STORE && next.destination == GENERAL_SP &&
           above_sp - next.value <= sizeof(uint64_t);
}
