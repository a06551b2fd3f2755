// Finds how far the frame pointer lies above the stack pointer, by following a function from its
// start along every path. That also counts arguments pushed for one call, which the prologue alone
// does not show.
#include "pmp/arch/flow.h"

static bool is_move(struct instruction instruction, int destination, int source)
{
    return instruction.kind == INSTRUCTION_MOVE && instruction.destination == destination &&
           instruction.source == source;
}

static int32_t state_after(int32_t state, struct instruction instruction)
{
    if (is_move(instruction, RBP, RSP))
        return flow_fixed(instruction.value);
    if (state == FLOW_NOT_LINKED || instruction_writes(instruction, RBP))
        return FLOW_NOT_LINKED;
    if (!instruction_writes(instruction, RSP))
        return state;
    if (is_move(instruction, RSP, RBP))
        return flow_fixed(-instruction.value);
    if (state == FLOW_VARIABLE)
        return state;
    if (is_move(instruction, RSP, RSP))
        return flow_fixed(state - instruction.value);
    if (instruction.kind == INSTRUCTION_PUSH)
        return flow_fixed(state + 8);
    bool pops = instruction.kind == INSTRUCTION_POP && instruction.destination != RSP;
    return pops ? flow_fixed(state - 8) : FLOW_VARIABLE;
}

static struct frame_size analyse(struct bytes code, size_t offset, bool is_one_function)
{
    const struct flow_rule rule = {FLOW_NOT_LINKED, state_after};
    return flow_frame_size(flow_state_at(rule, code, offset, is_one_function));
}

struct frame_size code_frame_size(struct bytes function, size_t offset)
{
    return analyse(function, offset, true);
}

// "push %rbp", then "mov %rsp, %rbp", with nothing between that matters here.
static bool is_prologue(struct bytes code)
{
    enum { MOST_BETWEEN = 6 };
    for (int i = 0; i < MOST_BETWEEN + 2; i++) {
        struct instruction instruction = instruction_decode(code);
        if (i > 0 && is_move(instruction, RBP, RSP))
            return instruction.value == 0;
        bool pushes_fp = instruction.kind == INSTRUCTION_PUSH && instruction.source == RBP;
        if (i ? !instruction_runs_on(instruction) || instruction_writes(instruction, RSP) ||
                    instruction_writes(instruction, RBP)
              : !pushes_fp)
            return false;
        code = (struct bytes){code.data + instruction.size, code.size - instruction.size};
    }
    return false;
}

struct frame_size code_frame_size_near(struct code_reader reader, uint64_t addr)
{
    enum { PAGE = 4096, PAGES_BEFORE = 2, AFTER = 2048 };
    uint8_t code[(PAGES_BEFORE + 1) * PAGE + AFTER];
    // The code may begin less than that far back.
    for (int pages = PAGES_BEFORE; pages >= 0; pages--) {
        size_t before = addr % PAGE + (size_t)pages * PAGE;
        size_t size = reader.read(reader.context, addr - before, code, before + AFTER);
        for (size_t start = before; size > before && start-- > 0;) {
            struct bytes function = {code + start, size - start};
            if (is_prologue(function))
                return analyse(function, before - start, false);
        }
    }
    return (struct frame_size){FRAME_NOT_LINKED, 0};
}

// The prologue may be that of the function before, if that ends in a call. Its frame pointer would
// then skip a caller, whereas its size is odd by one word, and finds no return address.
bool code_layout_by_prologue(struct code_reader reader, struct code_question question,
                             struct frame_layout *layout)
{
    struct frame_size size = code_frame_size_near(reader, question.pc - question.after_call);
    *layout = frame_layout_of_size(size.fp_above_sp + sizeof(uint64_t));
    return size.kind == FRAME_FIXED;
}
