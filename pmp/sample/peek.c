#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"
#include "pmp/target/live.h"

enum { ATTEMPTS = 3 };

uint64_t peek_claim(uint64_t pc, uint64_t sp)
{
    return hash_u64(hash_u64(pc) ^ sp) | 2;
}

void peek_real_syscall(const struct task *task, struct proc_syscall *blocked)
{
    if (!syscall_is_restart(blocked->call.number))
        return;
    uint8_t code[SYSCALL_CODE_SIZE];
    size_t size = target_read(&task->live.target, blocked->pc - sizeof(code), code, sizeof(code));
    blocked->call.number = syscall_before_restart(&blocked->call, code, size);
}

// Whether the thread has stayed off the CPU since its schedstat was last read.
static bool confirm(struct sampler *sampler, struct task *task)
{
    struct proc_schedstat before = task->schedstat;
    return task_read_schedstat(sampler, task, &task->schedstat) &&
           memcmp(&before, &task->schedstat, sizeof(before)) == 0;
}

// A thread that has only gone back to the wait in which it was stopped has the same registers.
static struct registers known_registers(const struct task *task)
{
    const struct proc_syscall *blocked = &task->blocked;
    const struct registers *stopped = &task->stopped_registers;
    if (stopped->value[REGISTER_PC] == blocked->pc && stopped->value[REGISTER_SP] == blocked->sp &&
        task->schedstat.times_scheduled <= task->times_scheduled_at_stop + 1)
        return *stopped;
    return registers_of_blocked(&blocked->call, blocked->sp, blocked->pc);
}

static bool is_blocked_at_same_place(struct sampler *sampler, struct task *task)
{
    struct proc_syscall now;
    return task_read_syscall(sampler, task, &now) && now.pc == task->blocked.pc &&
           now.sp == task->blocked.sp;
}

// NULL if the thread ran meanwhile.
static const struct stack *read_confirmed(struct sampler *sampler, struct task *task)
{
    process_verify(sampler, task, clock_now_ns());
    struct stack_memory memory;
    stack_memory_init_blocked(&memory, (struct stack_copy){0}, &task->live.target);
    memory.copy.addr = task->blocked.sp - RED_ZONE_SIZE;
    memory.copy.bytes.data = sampler->scratch;
    bool is_whole;
    memory.copy.bytes.size = target_read(&task->live.target, memory.copy.addr, sampler->scratch,
                                         capture_size(task, task->blocked.sp, 0, &is_whole));
    if (!confirm(sampler, task))
        return NULL;
    struct registers registers = known_registers(task);
    int64_t maps_read_ns = task->process->space.read_ns;
    const struct stack *stack = unwinder_walk(sampler->unwinder, &task->live.target,
                                              &task->process->space, &registers, &memory);
    // Whatever the walk read afresh, memory or maps, fits the copy only if the thread is still
    // there.
    bool read_more = memory.went_beyond || task->process->space.read_ns != maps_read_ns;
    return !read_more || confirm(sampler, task) ? stack : NULL;
}

// All that is sure of a thread that has moved on.
static const struct stack *read_leaf(struct sampler *sampler, struct task *task, struct stack *leaf)
{
    struct stack_memory nothing;
    stack_memory_init(&nothing, (struct stack_copy){0});
    struct registers registers = known_registers(task);
    *leaf = *unwinder_walk(sampler->unwinder, &task->live.target, &task->process->space, &registers,
                           &nothing);
    leaf->frames.len = leaf->frames.len > 0;
    leaf->end = STACK_MISSED;
    return leaf;
}

static const struct text *read_kernel_frames(struct sampler *sampler, struct task *task)
{
    if (!sampler->config.wants_kernel_frames)
        return NULL;
    proc_read_kernel_stack(task->process->pid, task->tid, &sampler->kernel_stack);
    struct proc_schedstat now;
    return task_read_schedstat(sampler, task, &now) &&
                   memcmp(&now, &task->schedstat, sizeof(now)) == 0
               ? &sampler->kernel_stack
               : NULL;
}

bool peek_stack(struct sampler *sampler, struct task *task, enum thread_state state, bool is_fresh)
{
    const struct proc_syscall *blocked = &task->blocked;
    struct observation seen = {.state = state,
                               .syscall = state == STATE_STOPPED ? -1 : blocked->call.number};
    struct stack leaf = {.end = STACK_MISSED};
    process_verify(sampler, task, clock_now_ns());
    // In the middle of an exec, the registers are the old program's and the memory the new one's.
    if (!task->process->space.start.random_addr && syscall_is_exec(blocked->call.number)) {
        seen.stack = &leaf;
        task_observe(sampler, task, seen);
        return false;
    }
    for (int attempt = 0; !seen.stack && attempt < ATTEMPTS; attempt++)
        if ((is_fresh && !attempt) || is_blocked_at_same_place(sampler, task))
            seen.stack = read_confirmed(sampler, task);

    uint64_t claim = peek_claim(blocked->pc, blocked->sp);
    if (!seen.stack) {
        // The first look stands: the sample takes the next stack that is confirmed at this place.
        seen.stack = read_leaf(sampler, task, &leaf);
        seen.claim = claim;
        task_observe(sampler, task, seen);
        return false;
    }
    struct registers used = known_registers(task);
    bool needs_stop = seen.stack->end == STACK_NEEDS_REGISTERS &&
                      !registers_has(&used, REGISTER_FP) && state != STATE_DISK &&
                      !task->is_attached && tracer_stop_is_harmless(task->tid, &blocked->call);
    seen.claim = needs_stop ? claim : 0;
    seen.kernel = read_kernel_frames(sampler, task);
    task_observe(sampler, task, seen);
    task->anchor = ANCHOR_BLOCKED;
    if (needs_stop)
        return true;
    capture_learn(task, seen.stack);
    ledger_settle(sampler->ledger, task->account, claim, seen.stack);
    if (task->is_attached)
        ledger_settle(sampler->ledger, task->account, CLAIM_NEXT_STOP, seen.stack);
    return false;
}
