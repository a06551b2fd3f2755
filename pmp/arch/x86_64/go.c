#include "pmp/arch/go.h"

#include "pmp/arch/instruction.h"

const int go_goroutine_register = 14;
const unsigned go_instruction_unit = 1;
const uint32_t go_injected_size = 0, go_callback_link_at = 0;

struct frame_layout go_frame_layout(int32_t size)
{
    return frame_layout_of_size(size);
}

struct go_frame_shape go_frame_shape(uint32_t size)
{
    return (struct go_frame_shape){false, size, size + sizeof(uint64_t)};
}

// Only a function that has a frame has set its frame pointer.
bool go_function_layout(const char *name, int32_t size, bool writes_sp, struct frame_layout *layout)
{
    (void)name;
    *layout = writes_sp ? frame_pointer_layout : go_frame_layout(size);
    return !writes_sp || size > 0;
}

bool go_clock_is_in_frame(const struct registers *frame, int32_t size)
{
    (void)frame, (void)size;
    return false;
}

size_t go_loaded_variables(struct bytes function, uint64_t start, uint64_t *addrs, size_t most)
{
    enum { LOAD_SIZE = 7, WIDE_PREFIX = 0x48, LOAD = 0x8b, RELATIVE_TO_PC = 0x05 };
    size_t count = 0;
    for (size_t at = 0; at + LOAD_SIZE <= function.size && count < most; at++) {
        const uint8_t *code = function.data + at;
        struct cursor offset = cursor_at(function, at + 3);
        if ((code[0] & 0xfb) == WIDE_PREFIX && code[1] == LOAD &&
            (code[2] & 0xc7) == RELATIVE_TO_PC)
            addrs[count++] = start + at + LOAD_SIZE + cursor_int(&offset, sizeof(int32_t));
    }
    return count;
}

// After the call it loads the goroutine, if it has one, and then the slot just below.
struct go_call_slots go_find_call_slots(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 4, WORD = 8 };
    struct code_window window = {.reader = code};
    for (int i = 0; i < BUDGET; i++) {
        struct instruction next = instruction_decode(code_window_at(&window, pc));
        if (next.kind == INSTRUCTION_LOAD && next.source == RSP && next.destination == RDI)
            return (struct go_call_slots){true, (int32_t)next.value, (int32_t)next.value - WORD};
        if (next.kind == INSTRUCTION_LOAD && next.source == RSP && next.destination == RSI)
            return (struct go_call_slots){true, (int32_t)next.value + WORD, (int32_t)next.value};
        if (!instruction_runs_on(next))
            break;
        pc += next.size;
    }
    return (struct go_call_slots){0};
}
