#include "pmp/hang/judge/proof.h"

#include "pmp/hang/judge/mutual_waits.h"

#include <linux/futex.h>

// No other process can wake a private futex.
bool thread_waits_for_sibling(const struct judged_thread *thread)
{
    return thread->wait.object == ON_FUTEX && thread->seen->state == STATE_SLEEPING &&
           !thread->process->is_frozen &&
           (thread->wait.kind == WAITS_JOIN ||
            (thread->seen->blocked.call.arguments[1] & FUTEX_PRIVATE_FLAG));
}

static bool waits_for_itself(const struct judged_thread *thread)
{
    return thread->wait.holders.len == 1 && thread->wait.holders.data[0].tid == thread->seen->tid;
}

// That is how a mutex looks that serves as a semaphore, or that was held across a fork.
static bool may_await_handover(const struct judged_thread *thread)
{
    return thread->wait.is_unchecked && (thread->wait.owner_is_gone || waits_for_itself(thread));
}

bool thread_yields_to_handler(const struct judged_thread *thread)
{
    return wait_ends_on_signal(&thread->wait) || thread->wait.is_interruptible ||
           may_await_handover(thread);
}

// It will do nothing unless another thread of its process does something first.
static bool is_dormant(const struct judged_thread *thread)
{
    const struct snapshot_process *process = thread->process;
    const struct syscall *call = &thread->seen->blocked.call;
    bool awaits_signal = syscall_is_pause(call) || syscall_is(call->number, "rt_sigsuspend");
    // A handler can also end a wait on a futex, as by sem_post, unless that is for a condition.
    if (process->catches_any_signal && thread->wait.kind != WAITS_CONDITION)
        return false;
    // Such threads get no second look, but the process's CPU clock shows that none has run.
    return snapshot_process_stood_still(process) && !thread->wait.is_timed &&
           !thread->wait.is_over && !thread->wait.may_be_woken &&
           (awaits_signal || thread_waits_for_sibling(thread));
}

// By pid: how many threads are in the set or dormant.
static void count_powerless(const struct judgement *judgement, const bool *set,
                            struct int_map *counts)
{
    for (size_t row = 0; row < judgement->threads.len; row++) {
        const struct judged_thread *thread = &judgement->threads.data[row];
        if (set[row] || is_dormant(thread))
            int_map_set(counts, thread->seen->pid, int_map_get(counts, thread->seen->pid) + 1);
    }
}

static enum doubt doubt_of(const struct judged_thread *thread, long powerless_threads)
{
    const struct wait *wait = &thread->wait;
    const struct snapshot_process *process = thread->process;
    bool has_free_thread = powerless_threads < process->thread_count - process->has_dead_leader;
    if (wait_ends_on_signal(wait) && (thread->seen->state == STATE_STOPPED || process->is_frozen))
        return DOUBT_HALTED;
    if (process->catches_timer && thread_yields_to_handler(thread))
        return DOUBT_TIMER;
    if (wait_ends_on_signal(wait) && process->catches_any_signal &&
        (wait->has_other_child || has_free_thread))
        return DOUBT_SIGNAL;
    if (wait->is_shared &&
        (may_await_handover(thread) || (wait->has_vague_id && waits_for_itself(thread))))
        return DOUBT_OTHER_PROCESS;
    if (may_await_handover(thread) && has_free_thread)
        return DOUBT_OTHER_THREAD;
    return DOUBT_NONE;
}

// Returns whether there was any.
static bool take_out_doubtful(struct judgement *judgement, bool *set)
{
    CLEANUP(int_map_deinit) struct int_map powerless = {0};
    count_powerless(judgement, set, &powerless);
    bool has_changed = false;
    for (size_t row = 0; row < judgement->threads.len; row++) {
        struct judged_thread *thread = &judgement->threads.data[row];
        if (!set[row])
            continue;
        thread->doubt = doubt_of(thread, (long)int_map_get(&powerless, thread->seen->pid));
        set[row] = thread->doubt == DOUBT_NONE;
        has_changed |= !set[row];
    }
    return has_changed;
}

void proof_narrow(struct judgement *judgement, bool *set)
{
    for (size_t row = 0; row < judgement->threads.len; row++)
        set[row] &= !judgement->threads.data[row].wait.is_timed;
    // A thread that may go on frees those behind it, and they may unlock something in turn.
    do
        mutual_waits_narrow(judgement->snapshot, set);
    while (take_out_doubtful(judgement, set));
}
