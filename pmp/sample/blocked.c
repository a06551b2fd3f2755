#include "pmp/sample/blocked.h"

#include "collapse/base/clock.h"
#include "pmp/trace/stop_effect.h"

enum { ATTEMPTS = 3 };

long blocked_real_call(const struct target *target, const struct proc_syscall *wait)
{
    struct code_reader memory = target_code(target);
    return syscall_real_number(&wait->call, wait->pc, &memory);
}

// Whether the thread has stayed off the CPU since its schedstat was last read.
static bool confirm(struct blocked_thread *thread)
{
    struct proc_schedstat before = thread->schedstat;
    return thread_files_read_schedstat(thread->files, &thread->schedstat) &&
           proc_schedstat_equal(before, thread->schedstat);
}

// One that is preempted on its way there takes several turns, so then the switches must tell.
static bool is_first_sleep_since_stop(const struct blocked_thread *thread)
{
    struct last_stop *stop = thread->last_stop;
    if (thread->schedstat.times_scheduled <= stop->times_scheduled + 1)
        return true;
    uint64_t switches = stop->switches_before ? thread_files_read_switches(thread->files) : 0;
    if (!switches || switches > stop->switches_before + SWITCHES_FOR_A_STOP)
        stop->switches_before = 0;
    return stop->switches_before;
}

// A thread that has only gone back to the wait in which it was stopped has the same registers.
static struct registers known_registers(const struct blocked_thread *thread)
{
    const struct proc_syscall *wait = thread->wait;
    const struct registers *stopped = &thread->last_stop->registers;
    struct registers shown = registers_of_blocked(&wait->call, wait->sp, wait->pc);
    // Where job control has stopped it, the kernel may have sent it back to its call's instruction.
    bool is_rewound = MACHINE_FORGETS_CALL && !shown.in_syscall && stopped->in_syscall &&
                      stopped->value[REGISTER_PC] == wait->pc + SYSCALL_INSTRUCTION_SIZE &&
                      stopped->value[REGISTER_SP] == wait->sp;
    return stopped->known && (is_rewound || registers_fit_one_call(stopped, &shown)) &&
                   is_first_sleep_since_stop(thread)
               ? *stopped
               : shown;
}

// It may be there for another lock by now.
static bool waits_at_same_place(const struct blocked_thread *thread, struct syscall *call)
{
    struct proc_syscall now;
    if (!thread_files_read_call(thread->files, &now) || now.pc != thread->wait->pc ||
        now.sp != thread->wait->sp)
        return false;
    memcpy(call->arguments, now.call.arguments, sizeof(call->arguments));
    return true;
}

// NULL if the thread ran meanwhile. Otherwise `registers` are those from which it was walked.
static const struct stack *read_confirmed(struct stack_walker *walker,
                                          struct blocked_thread *thread,
                                          struct registers *registers)
{
    struct thread_stack *stack = thread->stack;
    stack_walker_refresh_maps(walker, stack, clock_now_ns());
    struct stack_memory memory;
    stack_memory_init_blocked(&memory, stack_walker_copy(walker, stack, thread->wait->sp),
                              &stack->live.target);
    if (!confirm(thread))
        return NULL;
    *registers = known_registers(thread);
    int64_t maps_read_ns = stack->program->space.read_ns;
    const struct stack *walked = stack_walker_walk(walker, stack, registers, &memory);
    // Whatever the walk read afresh, memory or maps, fits the copy only if the thread is still
    // there.
    bool read_more = memory.went_beyond || stack->program->space.read_ns != maps_read_ns;
    return !read_more || confirm(thread) ? walked : NULL;
}

// All that is sure of a thread that has moved on.
static struct stack read_leaf(struct stack_walker *walker, struct thread_stack *stack,
                              const struct registers *registers)
{
    struct stack_memory nothing;
    stack_memory_init(&nothing, (struct stack_copy){0});
    struct stack leaf = *stack_walker_walk(walker, stack, registers, &nothing);
    leaf.frames.len = leaf.frames.len > 0;
    leaf.end = STACK_MISSED;
    return leaf;
}

// It takes a copy of the thread, since the stack's proof must rest on the earlier schedstat.
static bool read_kernel_frames(struct blocked_thread thread)
{
    proc_read_kernel_stack(thread.stack->live.pid, thread.stack->live.tid, thread.kernel_frames);
    return confirm(&thread);
}

struct blocked_result blocked_read(struct stack_walker *walker, struct blocked_thread thread)
{
    stack_walker_refresh_maps(walker, thread.stack, clock_now_ns());
    // In the middle of an exec, the registers are the old program's and the memory the new one's.
    if (!thread.stack->program->space.start.random_addr &&
        syscall_is_exec(thread.wait->call.number))
        return (struct blocked_result){BLOCKED_IN_EXEC, *MISSED_STACK, .wait = *thread.wait,
                                       .schedstat = thread.schedstat};

    const struct stack *walked = NULL;
    struct registers registers;
    struct proc_syscall wait = *thread.wait;
    for (int attempt = 0; !walked && attempt < ATTEMPTS; attempt++)
        if ((thread.wait_is_newer && !attempt) || waits_at_same_place(&thread, &wait.call))
            walked = read_confirmed(walker, &thread, &registers);

    struct blocked_result result = {.outcome = walked ? BLOCKED_CONFIRMED : BLOCKED_MOVED_ON,
                                    .registers = walked ? registers : known_registers(&thread),
                                    .wait = wait,
                                    .schedstat = thread.schedstat};
    result.stack = walked ? *walked : read_leaf(walker, thread.stack, &result.registers);
    // Only its registers then show what it was waiting in.
    bool hides_call = MACHINE_FORGETS_CALL && thread.is_stopped && wait.call.number < 0;
    result.stop_would_help = (result.stack.end == STACK_NEEDS_REGISTERS || hides_call) &&
                             !registers_has(&result.registers, REGISTER_FP) &&
                             stop_is_harmless(thread.files->tid, &thread.wait->call);
    result.has_kernel_frames = walked && thread.kernel_frames && read_kernel_frames(thread);
    return result;
}
