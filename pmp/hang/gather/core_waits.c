#include "pmp/hang/gather/core_waits.h"

#include "pmp/arch/transfer.h"
#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/call_wait.h"
#include "pmp/hang/gather/descriptors.h"
#include "pmp/hang/gather/language_lock.h"
#include "pmp/hang/gather/lock_owner.h"

// What wrote the core has interrupted each wait. A write that was under way then gives its count.
static bool was_waiting(const struct target *target, const struct cpu_state *cpu)
{
    if (cpu->outcome != CALL_SUCCEEDED)
        return cpu_state_was_waiting(cpu) && cpu->registers.in_syscall;
    struct code_reader memory = target_code(target);
    struct transfer transfer = transfer_of(&cpu->call, cpu->result, &memory);
    return (transfer.kind == TRANSFER_WRITES || transfer.kind == TRANSFER_GATHERS) &&
           transfer.done && transfer.done < transfer.size;
}

// No clock is left to hold a deadline against, and an interrupted call may overwrite a length.
static void set_timeout(const struct target *target, const struct syscall *call, struct wait *wait)
{
    struct call_timeout timeout = arguments_timeout(target, call);
    wait->is_timed = timeout.is_timed;
    wait->is_deadline = timeout.is_deadline;
    wait->timeout_s = syscall_timeout(call).form == TIMEOUT_MILLISECONDS ? timeout.seconds : -1;
}

static struct holder find_thread(const struct core_reading *reading, pid_t inner_tid)
{
    pid_t tid = (pid_t)int_map_get(&reading->tid_by_inner, inner_tid);
    return (struct holder){tid ? reading->core->file->notes.pid : 0, tid};
}

static void find_owner(const struct core_reading *reading, const struct glibc_lock *lock,
                       struct wait *wait)
{
    struct holder owner = find_thread(reading, lock->inner_tid);
    if (owner.tid)
        vec_push(&wait->holders, owner);
    wait->is_shared = wait->has_vague_id =
        lock->is_shared && core_target_may_share(reading->core, lock->address);
    wait->is_certain = owner.tid || !wait->is_shared;
    lock_owner_conclude(lock, wait);
}

static void read_futex(const struct core_reading *reading, struct snapshot_thread *thread,
                       pid_t inner_tid)
{
    const struct target *target = &reading->core->target;
    const struct syscall *call = &thread->blocked.call;
    struct lock_question question = {inner_tid, call->arguments[0], thread->blocked.sp,
                                     .reading = 1};
    struct language_lock named = language_lock_ask(reading->snapshot, &reading->program.languages,
                                                   target, question, &thread->wait);
    if (named.words)
        return language_lock_set_owner(named, thread, find_thread(reading, named.inner_owner),
                                       &thread->wait);
    struct glibc_lock lock = call_wait_read_futex(target, call, &thread->wait);
    if (lock.has_owner)
        find_owner(reading, &lock, &thread->wait);
}

static void read_wait(const struct core_reading *reading, size_t row)
{
    const struct target *target = &reading->core->target;
    const struct cpu_state *cpu = &reading->core->file->notes.threads.data[row].cpu;
    struct snapshot_thread *thread = &reading->snapshot->threads.data[row];
    thread->state = was_waiting(target, cpu) ? STATE_SLEEPING : STATE_RUNNING;
    if (thread->state == STATE_RUNNING)
        return;
    struct code_reader memory = target_code(target);
    struct proc_syscall *blocked = &thread->blocked;
    *blocked = (struct proc_syscall){.call = cpu->call,
                                     .sp = cpu->registers.value[REGISTER_SP],
                                     .pc = cpu->registers.value[REGISTER_PC]};
    blocked->call.number = syscall_real_number(&cpu->call, blocked->pc, &memory);
    // Every thread stood still at the one moment at which all of the memory was read.
    thread->second_look = LOOK_STOOD_STILL;
    set_timeout(target, &blocked->call, &thread->wait);
    switch (call_wait_read(target, blocked, &thread->wait)) {
    case CALL_SAYS_ALL:
        return;
    case CALL_ON_FUTEX:
        return read_futex(reading, thread, reading->inner_tids.data[row]);
    case CALL_ON_FILES:
        return descriptors_read_wait(reading->snapshot, target, NULL, thread, &thread->wait);
    }
}

void core_waits_read(struct core_reading *reading)
{
    for (size_t row = 0; row < reading->snapshot->threads.len; row++)
        read_wait(reading, row);
}
