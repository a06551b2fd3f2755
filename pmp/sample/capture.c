#include "pmp/sample/sampler.h"
#include "pmp/target/live.h"

enum { PAGE = 4096, MOST_WAITING = 32, ABOVE_OUTERMOST = 64 };

struct capture {
    struct task *task;
    uint64_t addr;
    size_t size;
    uint8_t bytes[MAX_STACK_COPY];
};

// Memory beyond a stack is never read on the off chance: it may be on disk, or block its reader.
size_t capture_size(const struct task *task, uint64_t sp, uint64_t thread_pointer, bool *is_whole)
{
    // Until a walk has shown the top: libcs put a thread's own data just above its stack.
    uint64_t tops[] = {task->stack_top, task->process->space.start.initial_sp + ABOVE_OUTERMOST,
                       task->stack_top ? 0 : thread_pointer};
    for (size_t i = 0; i < ARRAY_LEN(tops); i++) {
        *is_whole = tops[i] > sp && tops[i] - sp <= MAX_STACK_COPY - RED_ZONE_SIZE;
        if (*is_whole)
            return tops[i] - sp + RED_ZONE_SIZE;
    }
    return PAGE - sp % PAGE + RED_ZONE_SIZE;
}

void capture_learn(struct task *task, const struct stack *stack)
{
    if (stack->end == STACK_COMPLETE)
        task->stack_top = vec_last(&stack->frames)->sp + ABOVE_OUTERMOST;
}

// Page faults in a fresh buffer would lengthen the hold, so it is written to first.
void capture_reserve(struct sampler *sampler)
{
    if (sampler->spare_captures.len)
        return;
    struct capture *capture = mem_resize(NULL, 1, sizeof(*capture));
    explicit_bzero(capture, sizeof(*capture));
    vec_push(&sampler->spare_captures, capture);
}

static void settle(struct sampler *sampler, struct task *task, const struct stack *stack)
{
    const struct registers *registers = &task->stopped_registers;
    capture_learn(task, stack);
    ledger_settle(sampler->ledger, task->account, CLAIM_NEXT_STOP, stack);
    ledger_settle(sampler->ledger, task->account,
                  peek_claim(registers->value[REGISTER_PC], registers->value[REGISTER_SP]), stack);
}

static bool has_stack_to_take(struct sampler *sampler, struct task *task,
                              const struct cpu_state *user)
{
    task->stopped_registers = user->registers;
    // It was seen in a program that has now been replaced.
    if (user->is_32_bit ||
        (syscall_is_exec(user->call.number) && user->outcome == CALL_SUCCEEDED)) {
        ledger_settle(sampler->ledger, task->account, CLAIM_NEXT_STOP, &missed_stack);
        task->anchor = ANCHOR_NONE;
        task->process->verified_ns = 0;
        return false;
    }
    process_verify(sampler, task, task->interrupted_ns);
    return true;
}

static void walk_held(struct sampler *sampler, struct task *task, size_t copy_size)
{
    CLEANUP(stack_memory_deinit) struct stack_memory memory;
    stack_memory_init_held(&memory, (struct stack_copy){0}, task->tid);
    memory.copy.addr = task->stopped_registers.value[REGISTER_SP] - RED_ZONE_SIZE;
    memory.copy.bytes.data = sampler->scratch;
    if (copy_size)
        memory.copy.bytes.size =
            target_read(&task->live.target, memory.copy.addr, sampler->scratch, copy_size);
    settle(sampler, task,
           unwinder_walk(sampler->unwinder, &task->live.target, &task->process->space,
                         &task->stopped_registers, &memory));
}

void capture_walk_live(struct sampler *sampler, struct task *task, const struct cpu_state *user)
{
    if (has_stack_to_take(sampler, task, user))
        walk_held(sampler, task, 0);
}

void capture_take(struct sampler *sampler, struct task *task, const struct cpu_state *user)
{
    if (!has_stack_to_take(sampler, task, user))
        return;
    uint64_t sp = task->stopped_registers.value[REGISTER_SP], addr = sp - RED_ZONE_SIZE;
    bool is_whole;
    size_t size = capture_size(task, sp, user->thread_pointer, &is_whole);
    if (!is_whole || task->needs_live_walk || sampler->config.walks_live) {
        walk_held(sampler, task, size);
        return;
    }
    if (sampler->captures.len >= MOST_WAITING)
        capture_unwind_all(sampler);
    capture_reserve(sampler);
    struct capture *capture = sampler->spare_captures.data[--sampler->spare_captures.len];
    capture->task = task;
    capture->addr = addr;
    capture->size = target_read(&task->live.target, addr, capture->bytes, size);
    task->capture = capture;
    vec_push(&sampler->captures, capture);
}

static void unwind(struct sampler *sampler, const struct capture *capture)
{
    struct task *task = capture->task;
    struct stack_memory memory;
    stack_memory_init(&memory, (struct stack_copy){0});
    memory.copy.addr = capture->addr;
    memory.copy.bytes.data = capture->bytes;
    memory.copy.bytes.size = capture->size;
    const struct stack *stack =
        unwinder_walk(sampler->unwinder, &task->live.target, &task->process->space,
                      &task->stopped_registers, &memory);
    task->needs_live_walk = stack->end == STACK_UNREADABLE && memory.went_beyond;
    task->capture = NULL;
    settle(sampler, task, stack);
}

void capture_unwind_all(struct sampler *sampler)
{
    vec_each(capture, &sampler->captures) {
        unwind(sampler, *capture);
        vec_push(&sampler->spare_captures, *capture);
    }
    sampler->captures.len = 0;
}
