#include "pmp/sample/awaited_calls.h"

enum { MOST_AWAITED = 32, MOST_WORDS = 4096 };

struct awaited_call {
    uint64_t claim;
    struct registers registers;
    size_t word_count;
    bool has_part;    // of its stack, from another call
    uint64_t words[]; // from the stack pointer up
};

void awaited_calls_deinit(struct awaited_calls *awaited)
{
    vec_each(call, &awaited->calls)
        free(*call);
    vec_deinit(&awaited->calls);
}

static uint64_t take_out(struct awaited_calls *awaited, size_t index)
{
    struct awaited_call **calls = awaited->calls.data;
    uint64_t claim = calls[index]->claim;
    free(calls[index]);
    memmove(calls + index, calls + index + 1, (--awaited->calls.len - index) * sizeof(*calls));
    return claim;
}

uint64_t awaited_calls_add(struct awaited_calls *awaited, const struct kernel_snapshot *snapshot,
                           uint64_t *given_up)
{
    *given_up = awaited->calls.len == MOST_AWAITED ? take_out(awaited, 0) : 0;
    size_t count = snapshot->stack_size / sizeof(uint64_t);
    count = count < MOST_WORDS ? count : MOST_WORDS;
    struct awaited_call *call = mem_resize(NULL, 1, sizeof(*call) + count * sizeof(uint64_t));
    *call = (struct awaited_call){claim_on_place(0, ++awaited->count), snapshot->registers, count,
                                  false};
    memcpy(call->words, snapshot->stack, count * sizeof(uint64_t));
    vec_push(&awaited->calls, call);
    return call->claim;
}

static bool has_mark(const struct awaited_call *call, struct stack_mark mark)
{
    static const int kept[] = KEPT_REGISTERS;
    uint64_t sp = call->registers.value[REGISTER_SP];
    bool has = !mark.values.size;
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        has |= address_range_has(mark.values, call->registers.value[kept[i]]);
    for (size_t i = 0; i < call->word_count && sp + i * sizeof(uint64_t) < mark.kept_below; i++)
        has |= address_range_has(mark.values, call->words[i]);
    return has;
}

static bool is_in_same_frame(const struct awaited_call *call, const struct registers *registers,
                             const struct stack *stack)
{
    bool is_same = call->registers.value[REGISTER_PC] == registers->value[REGISTER_PC] &&
                   call->registers.value[REGISTER_SP] == registers->value[REGISTER_SP];
    for (size_t mark = 0; is_same && mark < MOST_STACK_MARKS; mark++)
        is_same = has_mark(call, stack->marks[mark]);
    return is_same;
}

static struct stack marked_part(const struct stack *stack)
{
    struct stack part = *stack;
    part.end = STACK_NEEDS_STILLNESS;
    for (size_t i = stack->frames.len; i-- > 0;)
        if (stack->frames.data[i].named)
            part.frames.len = i + 1;
    return part;
}

void awaited_calls_answer(struct awaited_calls *awaited, const struct registers *registers,
                          const struct stack *stack, const struct observer *observer,
                          struct account *account)
{
    if (stack->end == STACK_NEEDS_STILLNESS || stack->end == STACK_FAILED_CHECK ||
        stack->end == STACK_MISSED)
        return;
    for (size_t i = awaited->calls.len; i-- > 0;) {
        struct awaited_call *call = awaited->calls.data[i];
        if (!is_in_same_frame(call, registers, stack))
            continue;
        if (!stack->has_unmarked_callers ||
            registers_have_same_arguments(&call->registers, registers)) {
            OBSERVER_CALL(observer, settle, account, take_out(awaited, i), stack);
        } else if (!call->has_part) {
            struct stack part = marked_part(stack);
            OBSERVER_CALL(observer, pass_claim, account, call->claim, &part, call->claim);
            call->has_part = true;
        }
    }
}
