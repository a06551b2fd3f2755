#include "pmp/hang/gather/core_waits.h"

#include "pmp/arch/transfer.h"
#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/call_wait.h"
#include "pmp/hang/gather/descriptors.h"
#include "pmp/hang/gather/language_lock.h"
#include "pmp/hang/gather/lock_owner.h"

#include <linux/futex.h>

// What wrote the core has interrupted each wait. A transfer that was under way then gives its
// count, and vfork its child's id.
static bool was_waiting(const struct target *target, const struct cpu_state *cpu)
{
    if (cpu->outcome != CALL_SUCCEEDED)
        return cpu_state_was_waiting(cpu) && cpu->registers.in_syscall;
    if (cpu->result && arguments_ask_for_vfork(target, &cpu->call))
        return true;
    struct code_reader memory = target_code(target);
    struct transfer transfer = transfer_of(&cpu->call, cpu->result, &memory);
    return (transfer.kind == TRANSFER_WRITES || transfer.kind == TRANSFER_GATHERS ||
            transfer.kind == TRANSFER_COPIES) &&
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
    wait->is_certain = owner.tid || !(wait->is_shared || reading->may_borrow_memory);
    lock_owner_conclude(lock, wait);
}

// Threads are stopped one after another, so one may have been woken after its own stop. The futex
// then no longer has the value on which it went to sleep.
static bool may_be_woken(const struct target *target, const struct syscall *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint32_t value;
    return !target_read_all(target, call->arguments[0], &value, sizeof(value)) ||
           ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
            value != (uint32_t)call->arguments[2]);
}

static void read_futex(const struct core_reading *reading, struct snapshot_thread *thread)
{
    const struct target *target = &reading->core->target;
    const struct syscall *call = &thread->blocked.call;
    thread->wait.may_be_woken = may_be_woken(target, call);
    struct lock_question question = {thread->inner_tid, call->arguments[0], thread->blocked.sp,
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
    // A worker of io_uring never leaves the kernel.
    bool has_code = cpu->registers.value[REGISTER_PC] || cpu->registers.value[REGISTER_SP];
    thread->state = !has_code                  ? STATE_UNKNOWN
                    : was_waiting(target, cpu) ? STATE_SLEEPING
                                               : STATE_RUNNING;
    if (thread->state != STATE_SLEEPING)
        return;
    struct code_reader memory = target_code(target);
    struct proc_syscall *blocked = &thread->blocked;
    *blocked = (struct proc_syscall){.call = cpu->call,
                                     .sp = cpu->registers.value[REGISTER_SP],
                                     .pc = cpu->registers.value[REGISTER_PC]};
    blocked->call.number = syscall_real_number(&cpu->call, blocked->pc, &memory);
    // No thread ran while the memory, and so each lock's owner, was read.
    thread->second_look = LOOK_STOOD_STILL;
    set_timeout(target, &blocked->call, &thread->wait);
    switch (call_wait_read(target, blocked, &thread->wait)) {
    case CALL_SAYS_ALL:
        return;
    case CALL_ON_FUTEX:
        return read_futex(reading, thread);
    case CALL_ON_FILES:
        return descriptors_read_wait(reading->snapshot, target, NULL, thread, &thread->wait);
    }
}

void core_waits_read(struct core_reading *reading)
{
    for (size_t row = 0; row < reading->snapshot->threads.len; row++)
        read_wait(reading, row);
}
