// A frame has its return address at the bottom, and its frame pointer points just below that.
#include "pmp/arch/go.h"

#include "pmp/arch/instruction.h"

enum { WORD = 8 };

const int go_goroutine_register = 28;
const unsigned go_instruction_unit = INSTRUCTION_SIZE;
const uint32_t go_injected_size = 2 * WORD, go_callback_link_at = 2 * WORD;

// The caller's frame pointer lies below the stack pointer, and so in no copy.
struct frame_layout go_frame_layout(int32_t size)
{
    if (size <= 0)
        return size ? (struct frame_layout){.sp = FRAME_SUM(REGISTER_SP, 0)}
                    : frame_layout_of_size(0);
    return (struct frame_layout){FRAME_WORD_AT(REGISTER_SP, 0), .sp = FRAME_SUM(REGISTER_SP, size)};
}

struct go_frame_shape go_frame_shape(uint32_t size)
{
    return (struct go_frame_shape){!size, 0, size};
}

bool go_function_layout(const char *name, int32_t size, bool writes_sp, struct frame_layout *layout)
{
    // C calls that one, so it makes a frame of C's kind.
    *layout = strcmp(name, "crosscall2") == 0 ? frame_layout_of_size(size) : go_frame_layout(size);
    if (!writes_sp || !size)
        return !writes_sp;
    // The others that change stacks change the frame pointer too.
    *layout = (struct frame_layout){FRAME_WORD_AT(REGISTER_FP, WORD),
                                    .sp = FRAME_SUM(REGISTER_FP, WORD + size)};
    return strcmp(name, "runtime.nanotime1") == 0 || strcmp(name, "runtime.walltime") == 0;
}

// It is the caller's for two instructions at either end.
bool go_clock_is_in_frame(const struct registers *frame, int32_t size)
{
    uint64_t above = frame->value[REGISTER_FP] + WORD - frame->value[REGISTER_SP];
    return !size || above == (uint64_t)size;
}

// An adrp gives the page, and the next instruction the rest.
size_t go_loaded_variables(struct bytes function, uint64_t start, uint64_t *addrs, size_t most)
{
    size_t count = 0;
    for (size_t at = 0; at + INSTRUCTION_SIZE < function.size && count < most;
         at += INSTRUCTION_SIZE) {
        struct cursor in = cursor_at(function, at);
        uint64_t page;
        bool has_page = word_loads_address(cursor_uint(&in, INSTRUCTION_SIZE), start + at, &page);
        struct instruction next = instruction_of_word(cursor_uint(&in, INSTRUCTION_SIZE));
        bool loads =
            next.kind == INSTRUCTION_LOAD ||
            (next.kind == INSTRUCTION_MOVE &&
             instruction_of_word(cursor_uint(&in, INSTRUCTION_SIZE)).kind == INSTRUCTION_LOAD);
        if (has_page && loads)
            addrs[count++] = page + next.value;
    }
    return count;
}

// They hold from its call into C, through a register, until it has loaded the goroutine and made
// one more call.
struct go_call_slots go_find_call_slots(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 4 };
    for (uint64_t back = 1; back <= BUDGET; back++)
        if (instruction_at(code, pc - back * INSTRUCTION_SIZE).kind == INSTRUCTION_CALL_INDIRECT)
            return (struct go_call_slots){true, 0, WORD};
    return (struct go_call_slots){0};
}
