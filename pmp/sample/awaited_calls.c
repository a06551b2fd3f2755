#include "pmp/sample/awaited_calls.h"

enum { MOST_AWAITED = 32, MOST_WORDS = 4096, MOST_REMEMBERED = 4096, ENOUGH_SIGHTINGS = 4 };

struct awaited_call {
    uint64_t number;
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
    int_map_deinit(&awaited->callers_by_frame);
    int_map_deinit(&awaited->misses_by_place);
}

static uint64_t claim_of(const struct awaited_call *call)
{
    return claim_on_place(0, call->number);
}

static uint64_t take_out(struct awaited_calls *awaited, size_t index)
{
    struct awaited_call **calls = awaited->calls.data;
    uint64_t claim = claim_of(calls[index]);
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
    *call = (struct awaited_call){++awaited->count, snapshot->registers, count, false};
    memcpy(call->words, snapshot->stack, count * sizeof(uint64_t));
    vec_push(&awaited->calls, call);
    return claim_of(call);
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
    bool is_same = claim_on_registers(&call->registers) == claim_on_registers(registers);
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

// The call that comes next after a pause is always the same one, so where calls are too short to be
// caught, the breakpoint takes turns among the next few.
unsigned awaited_calls_watch(struct awaited_calls *awaited)
{
    awaited->first_watched = awaited->count;
    uint64_t place = claim_on_registers(&(*vec_last(&awaited->calls))->registers);
    if (awaited->misses_by_place.count == MOST_REMEMBERED)
        int_map_deinit(&awaited->misses_by_place);
    uint64_t misses = int_map_get(&awaited->misses_by_place, place);
    int_map_set(&awaited->misses_by_place, place, misses + 1);
    return misses % ENOUGH_SIGHTINGS;
}

// Returns how often the stack's innermost frame has been seen with these callers, or 0 once it has
// been seen with others.
static unsigned note_callers(struct awaited_calls *awaited, const struct registers *registers,
                             const struct stack *stack)
{
    enum { TIMES = 0xf, DIFFERENT = TIMES };
    uint64_t key = claim_on_registers(registers) ^ hash_bytes(stack->marks, sizeof(stack->marks)),
             hash = 0;
    vec_each(frame, &stack->frames)
        if (frame->named)
            hash = hash_u64(hash + frame->named->line) ^
                   hash_bytes(frame->named->function, strlen(frame->named->function));
    hash &= ~(uint64_t)TIMES;
    if (awaited->callers_by_frame.count == MOST_REMEMBERED)
        int_map_deinit(&awaited->callers_by_frame);
    uint64_t known = int_map_get(&awaited->callers_by_frame, key) ?: hash;
    unsigned times = known & TIMES;
    times = (known ^ times) != hash ? DIFFERENT : times + (times < ENOUGH_SIGHTINGS);
    int_map_set(&awaited->callers_by_frame, key, hash | times);
    return times == DIFFERENT ? 0 : times;
}

// The snapshot's call may have ended, and the next begun, before the breakpoint was set.
static bool is_watched_call(const struct awaited_calls *awaited, const struct awaited_call *call,
                            const struct registers *registers)
{
    return awaited->sighting == SEEN_AFTER_WATCHED_CALL && call->number >= awaited->first_watched &&
           registers_fit_one_call(&call->registers, registers);
}

static bool has_same_callers(const struct awaited_calls *awaited, const struct awaited_call *call,
                             const struct registers *registers, unsigned times_seen)
{
    return times_seen == ENOUGH_SIGHTINGS || (awaited->sighting == SEEN_IN_CALL && times_seen &&
                                              registers_fit_one_call(&call->registers, registers));
}

void awaited_calls_answer(struct awaited_calls *awaited, const struct registers *registers,
                          const struct stack *stack, const struct observer *observer,
                          struct account *account)
{
    if (!awaited->count || !registers->in_syscall || stack->end == STACK_NEEDS_STILLNESS ||
        stack->end == STACK_FAILED_CHECK || stack->end == STACK_MISSED)
        return;
    unsigned times_seen =
        stack->has_unmarked_callers ? note_callers(awaited, registers, stack) : ENOUGH_SIGHTINGS;
    bool has_missed = stack->has_unmarked_callers && times_seen;
    for (size_t i = awaited->calls.len; i-- > 0;) {
        struct awaited_call *call = awaited->calls.data[i];
        if (!is_in_same_frame(call, registers, stack))
            continue;
        bool is_watched = is_watched_call(awaited, call, registers);
        has_missed &= !is_watched;
        if (is_watched || has_same_callers(awaited, call, registers, times_seen)) {
            OBSERVER_CALL(observer, settle, account, take_out(awaited, i), stack);
        } else if (!call->has_part) {
            struct stack part = marked_part(stack);
            OBSERVER_CALL(observer, pass_claim, account, claim_of(call), &part, claim_of(call));
            call->has_part = true;
        }
    }
    if (!has_missed)
        int_map_remove(&awaited->misses_by_place, claim_on_registers(registers));
}
