// Finds how far the frame pointer lies above the stack pointer, by following a function from its
// start along every path. That also counts arguments pushed for one call, which the prologue alone
// does not show.
#include "collapse/base/vec.h"
#include "pmp/arch/code.h"
#include "pmp/arch/x86_64/instruction.h"

// A state is fp - sp on reaching an instruction, or one of these.
enum { UNSEEN = -1, VARIABLE = -2, NOT_LINKED = -3, MAX_FRAME_SIZE = 1 << 28 };

struct flow {
    struct bytes code;
    int32_t *states;
    VEC(size_t) changed;
    int32_t at_switch; // the state at indirect jumps, whose targets are not known
};

static int32_t merge(int32_t a, int32_t b)
{
    return a == UNSEEN || a == b ? b : a == NOT_LINKED || b == NOT_LINKED ? NOT_LINKED : VARIABLE;
}

static void reach(struct flow *flow, uint64_t offset, int32_t state)
{
    if (offset >= flow->code.size || merge(flow->states[offset], state) == flow->states[offset])
        return;
    flow->states[offset] = merge(flow->states[offset], state);
    vec_push(&flow->changed, offset);
}

static struct instruction decode_at(const struct flow *flow, size_t offset)
{
    return instruction_decode((struct bytes){flow->code.data + offset, flow->code.size - offset});
}

static int32_t fixed(int64_t distance)
{
    return distance >= 0 && distance < MAX_FRAME_SIZE ? (int32_t)distance : VARIABLE;
}

static bool is_move(struct instruction instruction, int destination, int source)
{
    return instruction.kind == INSTRUCTION_MOVE && instruction.destination == destination &&
           instruction.source == source;
}

static int32_t state_after(int32_t state, struct instruction instruction)
{
    if (is_move(instruction, RBP, RSP))
        return fixed(instruction.value);
    if (state == NOT_LINKED || instruction_writes(instruction, RBP))
        return NOT_LINKED;
    if (!instruction_writes(instruction, RSP))
        return state;
    if (is_move(instruction, RSP, RBP))
        return fixed(-instruction.value);
    if (state == VARIABLE)
        return state;
    if (is_move(instruction, RSP, RSP))
        return fixed(state - instruction.value);
    if (instruction.kind == INSTRUCTION_PUSH)
        return fixed(state + 8);
    bool pops = instruction.kind == INSTRUCTION_POP && instruction.destination != RSP;
    return pops ? fixed(state - 8) : VARIABLE;
}

static void visit(struct flow *flow, size_t offset)
{
    struct instruction instruction = decode_at(flow, offset);
    size_t next = offset + instruction.size;
    int32_t state = state_after(flow->states[offset], instruction);
    switch (instruction.kind) {
    case INSTRUCTION_BRANCH:
        reach(flow, next + instruction.value, state);
        break;
    case INSTRUCTION_JUMP:
        next += instruction.value;
        break;
    case INSTRUCTION_JUMP_INDIRECT:
        if (state != NOT_LINKED)
            flow->at_switch = merge(flow->at_switch, state);
        return;
    case INSTRUCTION_JUMP_VIA_SLOT:
    case INSTRUCTION_RETURN:
    case INSTRUCTION_TRAP:
    case INSTRUCTION_INVALID:
        return;
    default:
        break;
    }
    reach(flow, next, state);
}

static void settle(struct flow *flow)
{
    while (flow->changed.len)
        visit(flow, flow->changed.data[--flow->changed.len]);
}

// Code that nothing else reaches is taken for the cases of a switch.
static void reach_switch_cases(struct flow *flow)
{
    CLEANUP(vec_deinit) VEC(size_t) cases = {0};
    struct instruction instruction = {.size = 1};
    for (size_t at = 0; flow->at_switch != UNSEEN && at < flow->code.size && instruction.size;
         at += instruction.size) {
        instruction = decode_at(flow, at);
        if (flow->states[at] != UNSEEN || instruction.kind == INSTRUCTION_PADDING)
            continue;
        vec_push(&cases, at);
        reach(flow, at, flow->at_switch);
        settle(flow);
    }
    // A later case may have shown that the state at the switch varies.
    vec_each(at, &cases)
        reach(flow, *at, flow->at_switch);
    settle(flow);
}

static struct frame_size analyse(struct bytes code, size_t offset, bool is_one_function)
{
    struct flow flow = {code, mem_resize(NULL, code.size, sizeof(int32_t)), {0}, UNSEEN};
    memset(flow.states, 0xff, code.size * sizeof(int32_t));
    reach(&flow, 0, NOT_LINKED);
    settle(&flow);
    if (is_one_function)
        reach_switch_cases(&flow);

    int32_t state = UNSEEN;
    for (size_t back = 0; offset < code.size && back <= offset && back < MAX_INSTRUCTION_SIZE;
         back++)
        if (flow.states[offset - back] != UNSEEN && decode_at(&flow, offset - back).size > back)
            state = merge(state, flow.states[offset - back]);
    free(flow.states);
    vec_deinit(&flow.changed);
    return state >= 0          ? (struct frame_size){FRAME_FIXED, state}
           : state == VARIABLE ? (struct frame_size){FRAME_VARIABLE, 0}
                               : (struct frame_size){FRAME_NOT_LINKED, 0};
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

bool code_moves_sp(struct bytes function)
{
    for (size_t at = 0; at < function.size;) {
        struct instruction instruction =
            instruction_decode((struct bytes){function.data + at, function.size - at});
        if (instruction_writes(instruction, RSP))
            return true;
        at += instruction.size ?: 1;
    }
    return false;
}
