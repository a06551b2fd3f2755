#include "pmp/sample/stack_walker.h"

#include "pmp/proc/procfs.h"

enum { MAX_COPY_SIZE = 128 << 10, MOST_WAITING = 32, ABOVE_OUTERMOST = 64 };

struct waiting_copy {
    struct thread_stack *stack;
    struct registers registers;
    struct stack_copy copy;
    uint8_t bytes[MAX_COPY_SIZE];
};

struct stack_walker {
    struct stack_walker_config config;
    VEC(struct waiting_copy *) waiting, spare;
    uint8_t scratch[MAX_COPY_SIZE];
};

struct stack_walker *stack_walker_create(struct stack_walker_config config)
{
    struct stack_walker *walker = mem_zeroed(1, sizeof(*walker));
    walker->config = config;
    return walker;
}

void stack_walker_destroy(struct stack_walker *walker)
{
    stack_walker_finish_copies(walker);
    vec_each(spare, &walker->spare)
        free(*spare);
    vec_deinit(&walker->spare);
    vec_deinit(&walker->waiting);
    free(walker);
}

pid_t thread_stack_inner_tid(struct thread_stack *stack)
{
    char status[PROC_STATUS_SIZE];
    if (!stack->inner_tid) {
        proc_read(status, sizeof(status), "/proc/%d/task/%d/status", stack->live.pid,
                  stack->live.tid);
        stack->inner_tid = proc_inner_id(status);
    }
    return stack->inner_tid;
}

// A walk may have read the maps again, too.
void stack_walker_find_languages(const struct stack_walker *walker, struct thread_stack *stack)
{
    struct program *program = stack->program;
    if (walker->config.reads_languages)
        languages_update(&program->languages, &program->space, &stack->live.target,
                         walker->config.notes);
    if (walker->config.follow_task)
        languages_open_tasks(&program->languages, &program->space, &stack->live.target,
                             walker->config.notes);
    if (languages_are_any(&program->languages))
        thread_stack_inner_tid(stack);
}

bool stack_walker_refresh_maps(struct stack_walker *walker, struct thread_stack *stack,
                               int64_t as_of_ns)
{
    struct program *program = stack->program;
    enum space_change change = program_check(program, &stack->live.target, as_of_ns);
    if (change == SPACE_SAME)
        return false;
    stack_walker_finish_copies(walker);
    int64_t seen_before_ns = program->space.program_seen_ns;
    program_update(program, &stack->live.target, change);
    if (change == SPACE_OTHER_PROGRAM) {
        stack->top = 0;
        stack->live_walks = (struct live_walks){0};
    }
    stack_walker_find_languages(walker, stack);
    return program->space.program_seen_ns != seen_before_ns;
}

void stack_walker_read_tables(struct stack_walker *walker, struct thread_stack *stack)
{
    program_read_tables(stack->program, walker->config.unwinder);
}

// Page faults in a fresh buffer would lengthen the hold, so it is written to first.
static void reserve_copy(struct stack_walker *walker)
{
    if (walker->spare.len)
        return;
    struct waiting_copy *spare = mem_resize(NULL, 1, sizeof(*spare));
    explicit_bzero(spare, sizeof(*spare));
    vec_push(&walker->spare, spare);
}

static bool walks_live(const struct stack_walker *walker, const struct thread_stack *stack)
{
    return stack->live_walks.left || walker->config.walks_live ||
           languages_need_stillness(&stack->program->languages);
}

void stack_walker_expect_hold(struct stack_walker *walker, struct thread_stack *stack)
{
    stack_walker_find_languages(walker, stack);
    // The first walk may be a live one, too.
    if (walks_live(walker, stack) || !stack->top)
        stack_walker_read_tables(walker, stack);
    if (!walker->config.walks_live)
        reserve_copy(walker);
}

// How many bytes lie between `sp` and the top of the stack, or 0 if that is unknown or too many.
// `thread_pointer` is 0 if unknown.
static size_t size_in_use(const struct thread_stack *stack, uint64_t sp, uint64_t thread_pointer)
{
    // Until a walk has shown the top: libcs put a thread's own data just above its stack.
    uint64_t tops[] = {stack->top, stack->program->space.start.initial_sp + ABOVE_OUTERMOST,
                       stack->top ? 0 : thread_pointer};
    for (size_t i = 0; i < ARRAY_LEN(tops); i++)
        if (tops[i] > sp && tops[i] - sp <= MAX_COPY_SIZE - RED_ZONE_SIZE)
            return tops[i] - sp;
    return 0;
}

// Memory beyond a stack is never read on the off chance: it may be on disk, or block its reader. So
// without a size, only the rest of the page is copied.
static struct stack_copy copy_into(uint8_t *buffer, const struct thread_stack *stack, uint64_t sp,
                                   size_t size)
{
    const struct target *target = &stack->live.target;
    uint64_t addr = sp - RED_ZONE_SIZE;
    size = RED_ZONE_SIZE + (size ?: target->page_size - sp % target->page_size);
    return (struct stack_copy){addr, {buffer, target_read(target, addr, buffer, size)}};
}

struct stack_copy stack_walker_copy(struct stack_walker *walker, const struct thread_stack *stack,
                                    uint64_t sp)
{
    return copy_into(walker->scratch, stack, sp, size_in_use(stack, sp, 0));
}

bool stack_walker_fill_holes(struct stack_walker *walker, const struct thread_stack *stack,
                             uint64_t sp, uint64_t needed_addr)
{
    uint64_t size = needed_addr + sizeof(uint64_t) - sp;
    return needed_addr >= sp && size <= SNAPSHOT_STACK_SIZE &&
           target_read_all(&stack->live.target, sp, walker->scratch, size);
}

const struct stack *stack_walker_walk(struct stack_walker *walker, struct thread_stack *stack,
                                      const struct registers *registers,
                                      struct stack_memory *memory)
{
    stack_walker_find_languages(walker, stack);
    struct walk_subject subject = {&stack->live.target, &stack->program->space,
                                   &stack->program->languages, stack->inner_tid};
    return unwinder_walk(walker->config.unwinder, subject, registers, memory);
}

void stack_walker_settle(struct stack_walker *walker, struct thread_stack *stack,
                         const struct registers *registers, const struct stack *walked,
                         bool is_answer)
{
    const struct observer *observer = walker->config.observer;
    if (walked->end == STACK_COMPLETE && walked->frames.len)
        stack->top = vec_last(&walked->frames)->sp + ABOVE_OUTERMOST;
    if (is_answer)
        OBSERVER_CALL(observer, settle, stack->account, CLAIM_ON_ANSWER, walked);
    OBSERVER_CALL(observer, settle, stack->account, claim_on_registers(registers), walked);
    awaited_calls_answer(&stack->awaited, registers, walked, observer, stack->account);
    if (walker->config.follow_task)
        walker->config.follow_task(stack, walked);
}

void stack_walker_await_stillness(struct stack_walker *walker, struct thread_stack *stack,
                                  const struct kernel_snapshot *snapshot,
                                  const struct stack *walked, bool takes_any)
{
    const struct observer *observer = walker->config.observer;
    uint64_t given_up = 0, claim = snapshot->registers.in_syscall
                                       ? awaited_calls_add(&stack->awaited, snapshot, &given_up)
                                   : takes_any ? CLAIM_ON_OWN_CODE
                                               : CLAIM_ON_ITS_LIKE;
    if (given_up)
        OBSERVER_CALL(observer, settle, stack->account, given_up, NULL);
    OBSERVER_CALL(observer, pass_claim, stack->account, CLAIM_ON_ANSWER, walked, claim);
}

static void answer(struct stack_walker *walker, struct thread_stack *stack,
                   const struct registers *registers, const struct stack *walked)
{
    stack_walker_settle(walker, stack, registers, walked, true);
    if (registers->in_syscall)
        return;
    const struct observer *observer = walker->config.observer;
    uint64_t depth =
        walked->frames.len ? vec_last(&walked->frames)->sp - registers->value[REGISTER_SP] : 0;
    bool is_like = walked->has_heap_frames || depth > SNAPSHOT_STACK_SIZE;
    OBSERVER_CALL(observer, settle, stack->account, CLAIM_ON_OWN_CODE, walked);
    OBSERVER_CALL(observer, settle, stack->account, CLAIM_ON_ITS_LIKE, is_like ? walked : NULL);
}

static void walk_and_answer(struct stack_walker *walker, struct thread_stack *stack,
                            const struct registers *registers, struct stack_memory *memory)
{
    answer(walker, stack, registers, stack_walker_walk(walker, stack, registers, memory));
}

void stack_walker_walk_held(struct stack_walker *walker, struct thread_stack *stack,
                            const struct cpu_state *cpu)
{
    CLEANUP(stack_memory_deinit) struct stack_memory memory;
    stack_memory_init_ptrace(&memory, stack->live.tid);
    walk_and_answer(walker, stack, &cpu->registers, &memory);
}

void stack_walker_take_held(struct stack_walker *walker, struct thread_stack *stack,
                            const struct cpu_state *cpu)
{
    uint64_t sp = cpu->registers.value[REGISTER_SP];
    size_t size = size_in_use(stack, sp, cpu->thread_pointer);
    if (!size || walks_live(walker, stack)) {
        struct stack_memory memory;
        stack_memory_init_held(&memory, copy_into(walker->scratch, stack, sp, size),
                               &stack->live.target);
        walk_and_answer(walker, stack, &cpu->registers, &memory);
        live_walks_note_walk(&stack->live_walks, memory.went_beyond);
        return;
    }
    if (walker->waiting.len >= MOST_WAITING)
        stack_walker_finish_copies(walker);
    reserve_copy(walker);
    struct waiting_copy *waiting = walker->spare.data[--walker->spare.len];
    waiting->stack = stack;
    waiting->registers = cpu->registers;
    waiting->copy = copy_into(waiting->bytes, stack, sp, size);
    stack->has_waiting_copy = true;
    vec_push(&walker->waiting, waiting);
}

void stack_walker_miss_held(struct stack_walker *walker, struct thread_stack *stack)
{
    OBSERVER_CALL(walker->config.observer, settle, stack->account, CLAIM_ON_ANSWER, MISSED_STACK);
    program_doubt(stack->program);
}

void stack_walker_end_claims(struct stack_walker *walker, struct thread_stack *stack)
{
    const struct observer *observer = walker->config.observer;
    if (stack->has_waiting_copy)
        stack_walker_finish_copies(walker);
    OBSERVER_CALL(observer, settle, stack->account, CLAIM_ON_ANSWER, MISSED_STACK);
    OBSERVER_CALL(observer, settle, stack->account, CLAIM_ON_OWN_CODE, NULL);
    OBSERVER_CALL(observer, settle, stack->account, CLAIM_ON_ITS_LIKE, NULL);
}

bool stack_walker_has_copies(const struct stack_walker *walker)
{
    return walker->waiting.len;
}

static void finish_copy(struct stack_walker *walker, const struct waiting_copy *waiting)
{
    struct thread_stack *stack = waiting->stack;
    struct stack_memory memory;
    stack_memory_init(&memory, waiting->copy);
    const struct stack *walked = stack_walker_walk(walker, stack, &waiting->registers, &memory);
    if (walked->end == STACK_UNREADABLE && memory.went_beyond)
        live_walks_note_short_copy(&stack->live_walks);
    stack->has_waiting_copy = false;
    answer(walker, stack, &waiting->registers, walked);
}

void stack_walker_finish_copies(struct stack_walker *walker)
{
    vec_each(waiting, &walker->waiting) {
        finish_copy(walker, *waiting);
        vec_push(&walker->spare, *waiting);
    }
    walker->waiting.len = 0;
}
