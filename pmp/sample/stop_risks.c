#include "pmp/sample/stop_risks.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

void stop_risks_note_wait(struct sampled_thread *thread, const struct syscall *call)
{
    // A plain read ends so only on a socket with a timeout, which cannot be seen.
    bool is_fragile = syscall_repeat(call->number) == REPEAT_ALWAYS ||
                      syscall_kind(call->number) == SYSCALL_WRITES;
    if (!thread->has_checked_filter && syscall_continues_in_restart(call)) {
        thread->has_checked_filter = true;
        is_fragile = !stop_is_harmless(thread->files.tid, call);
    }
    thread->group->fragile_threads += is_fragile && !thread->is_fragile;
    thread->is_fragile |= is_fragile;
}

static bool drops_sigchld(struct sampled_thread *thread)
{
    struct proc_signals signals = thread_files_read_signals(&thread->files);
    return signals.without_effect & ~signals.blocked & signal_bit(SIGCHLD);
}

static bool has_newborn(struct sampled_thread *thread)
{
    const struct thread_group *group = thread->group;
    int64_t now_ns = group->sampling->now_ns;
    // A leak checker starts its helper in the thread that exits, which is nearly always the leader.
    struct sampled_thread *leader = group->leader;
    if (leader && leader != thread) {
        newborns_read(&leader->newborns, &leader->files, thread->stat.children_faults, now_ns);
        if (newborns_may_trace(&leader->newborns, now_ns))
            return true;
    }
    const struct newborns *own = &thread->newborns;
    newborns_read(&thread->newborns, &thread->files, thread->stat.children_faults, now_ns);
    if (newborns_may_trace(own, now_ns))
        return true;
    bool may_exit = newborns_may_exit(own, now_ns);
    if (thread->stat.thread_count < 2 || (!may_exit && !own->has_child) || !drops_sigchld(thread))
        return false;
    bool has_fragile_sibling = group->fragile_threads > thread->is_fragile ||
                               group->seen_threads + !thread->is_seen < thread->stat.thread_count;
    // Under a filter, the sibling that is woken may be killed for its restart_syscall.
    return (may_exit && has_fragile_sibling) || thread_files_read_status(&thread->files, "Seccomp");
}

// The children come last, since a helper starts to trace within microseconds.
bool stop_risks_bar_attaching(struct sampled_thread *thread)
{
    return (thread_read_stat(thread) && thread->stat.is_dying) || has_newborn(thread);
}

uint64_t stop_risks_io_count(struct sampled_thread *thread, const struct syscall *call)
{
    const struct sampling *sampling = thread->group->sampling;
    if (sampling->snapshots || syscall_kind(call->number) == SYSCALL_READS)
        return 0;
    struct code_reader memory = target_code(&thread->stack.live.target);
    struct transfer transfer = transfer_of(call, 0, &memory);
    return transfer.counts_as_io && transfer.size > PIPE_BUF
               ? thread_files_read_io_count(&thread->files)
               : 0;
}

int stop_risks_idle_signal(struct sampled_thread *thread)
{
    // The kernel drops the signal unless pmp could have sent it itself.
    if (geteuid() != 0 && thread_files_read_status(&thread->files, "Uid") != geteuid())
        return 0;
    struct proc_signals signals = thread_files_read_signals(&thread->files);
    uint64_t idle = signals.without_effect & ~signals.blocked;
    return idle & signal_bit(SIGURG) ? SIGURG : idle & signal_bit(SIGWINCH) ? SIGWINCH : 0;
}

static const char *remedy_for(const struct sampling *sampling)
{
    if (sampling->stops != STOPS_AUTO)
        return "That may happen again; leave out --stops and --stop-all to avoid it";
    if (sampling->snapshots)
        return "pmp stops that thread no more; to stop none, use --stops never";
    return "pmp stops that thread no more, and counts its running time "
           "under " FRAME_NAME_NOT_STOPPED ". To need no stops, run pmp with sudo, where perf "
           "events are allowed; to make none, use "
           "--stops never; to go on with them, --stops running";
}

void stop_risks_tell(struct sampled_thread *thread, const struct stopped_thread *stopped)
{
    const struct sampling *sampling = thread->group->sampling;
    if (stopped->fate != FATE_CUT_SHORT && stopped->fate != FATE_INTERRUPTED)
        return;
    OBSERVER_CALL(sampling->observer, note_event, SAMPLING_DISTURBANCE);
    if (thread->known.is_disturbed)
        return;
    CLEANUP(free_ptr)
    char *result = stopped->fate == FATE_INTERRUPTED
                       ? mem_strdup("failed with EINTR")
                       : mem_printf("returned %" PRIu64 " instead of %" PRIu64,
                                    stopped->transfer.done, stopped->transfer.size);
    notes_add(sampling->notes,
              "a stop cut short a call to %s in %s (tid %d): it %s, and a program that does not "
              "check for that loses data. %s",
              syscall_name(stopped->cpu.call.number) ?: "the kernel", thread->stat.name,
              thread->files.tid, result, remedy_for(sampling));
}
