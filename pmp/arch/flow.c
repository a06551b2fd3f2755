#include "pmp/arch/flow.h"

#include "collapse/base/vec.h"

enum { MAX_FRAME_SIZE = 1 << 28 };

struct flow {
    struct flow_rule rule;
    struct bytes code;
    int32_t *states;
    VEC(size_t) changed;
    int32_t at_switch; // the state at indirect jumps, whose targets are not known
};

static int32_t merge(int32_t a, int32_t b)
{
    return a == FLOW_UNSEEN || a == b                     ? b
           : a == FLOW_NOT_LINKED || b == FLOW_NOT_LINKED ? FLOW_NOT_LINKED
                                                          : FLOW_VARIABLE;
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

int32_t flow_fixed(int64_t distance)
{
    return distance >= 0 && distance < MAX_FRAME_SIZE ? (int32_t)distance : FLOW_VARIABLE;
}

static void visit(struct flow *flow, size_t offset)
{
    struct instruction instruction = decode_at(flow, offset);
    size_t next = offset + instruction.size;
    int32_t state = flow->rule.after(flow->states[offset], instruction);
    switch (instruction.kind) {
    case INSTRUCTION_BRANCH:
        reach(flow, next + instruction.value, state);
        break;
    case INSTRUCTION_JUMP:
        next += instruction.value;
        break;
    case INSTRUCTION_JUMP_INDIRECT:
        if (state != FLOW_NOT_LINKED)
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

static void reach_switch_cases(struct flow *flow)
{
    CLEANUP(vec_deinit) VEC(size_t) cases = {0};
    struct instruction instruction = {.size = 1};
    for (size_t at = 0; flow->at_switch != FLOW_UNSEEN && at < flow->code.size && instruction.size;
         at += instruction.size) {
        instruction = decode_at(flow, at);
        if (flow->states[at] != FLOW_UNSEEN || instruction.kind == INSTRUCTION_PADDING)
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

int32_t flow_state_at(struct flow_rule rule, struct bytes code, size_t offset, bool is_one_function)
{
    struct flow flow = {rule, code, mem_resize(NULL, code.size, sizeof(int32_t)), {0}, FLOW_UNSEEN};
    memset(flow.states, 0xff, code.size * sizeof(int32_t));
    reach(&flow, 0, rule.first);
    settle(&flow);
    if (is_one_function)
        reach_switch_cases(&flow);

    int32_t state = FLOW_UNSEEN;
    for (size_t back = 0; offset < code.size && back <= offset && back < MAX_INSTRUCTION_SIZE;
         back++)
        if (flow.states[offset - back] != FLOW_UNSEEN &&
            decode_at(&flow, offset - back).size > back)
            state = merge(state, flow.states[offset - back]);
    free(flow.states);
    vec_deinit(&flow.changed);
    return state;
}

struct frame_size flow_frame_size(int32_t state)
{
    return state >= 0               ? (struct frame_size){FRAME_FIXED, state}
           : state == FLOW_VARIABLE ? (struct frame_size){FRAME_VARIABLE, 0}
                                    : (struct frame_size){FRAME_NOT_LINKED, 0};
}
