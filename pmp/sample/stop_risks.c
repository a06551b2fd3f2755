#include "pmp/sample/stop_risks.h"

#include "collapse/base/clock.h"

#include <limits.h>
#include <unistd.h>

static bool drops_sigchld(struct sampled_thread *thread)
{
    struct proc_signals signals = thread_files_read_signals(&thread->files);
    return signals.without_effect & ~signals.blocked & signal_bit(SIGCHLD);
}

static bool has_newborn(struct sampled_thread *thread)
{
    struct thread_group *group = thread->group;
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
    bool may_exit = newborns_may_exit(own, now_ns) || newborns_may_come(group->parent_ns, now_ns);
    if (thread->stat.thread_count < 2 || (!may_exit && !own->has_child) || !drops_sigchld(thread))
        return false;
    if (may_exit &&
        siblings_may_be_fragile(&group->siblings, &thread->sibling, thread->stat.thread_count))
        return true;
    return thread_files_read_status(&thread->files, "Seccomp") ||
           siblings_have_filter(&group->siblings);
}

static bool filter_could_kill(struct sampled_thread *thread)
{
    struct thread_group *group = thread->group;
    struct sampling *sampling = group->sampling;
    if (sampling->stops != STOPS_AUTO ||
        !filter_risk_bars_stop(&thread->filter_risk, group->pid, &thread->files, sampling->now_ns))
        return false;
    if (group->has_told_of_filter || !thread->filter_risk.makes_such_waits)
        return true;
    notes_add(sampling->notes,
              "%s seems to have a seccomp filter of its own, which could kill it if pmp got "
              "SIGKILL in the middle of a stop, so its threads that poll or sleep are not stopped. "
              "To take that small risk, use --stops running%s",
              group->name, geteuid() ? "; to need no stops, run pmp with sudo" : "");
    group->has_told_of_filter = true;
    return true;
}

// The children come last, since a helper starts to trace within microseconds.
bool stop_risks_bar_attaching(struct sampled_thread *thread)
{
    if ((thread_read_stat(thread) && thread->stat.is_dying) || filter_could_kill(thread))
        return true;
    thread->risks_read_ns = clock_now_ns();
    return has_newborn(thread);
}

bool stop_risks_have_arisen(struct sampled_thread *thread)
{
    // A helper needs longer than this from its birth until it traces.
    const int64_t fresh_ns = 30 * NS_PER_US;
    return clock_now_ns() - thread->risks_read_ns > fresh_ns && stop_risks_bar_attaching(thread);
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

int stop_risks_idle_signal(struct sampled_thread *thread, int expected)
{
    // The kernel drops the signal unless pmp could have sent it itself.
    if (geteuid() != 0 && thread_files_read_status(&thread->files, "Uid") != geteuid())
        return 0;
    struct proc_signals signals = thread_files_read_signals(&thread->files);
    uint64_t idle =
        (signals.without_effect | (expected ? signal_bit(expected) : 0)) & ~signals.blocked;
    return idle & signal_bit(SIGURG) ? SIGURG : idle & signal_bit(SIGWINCH) ? SIGWINCH : 0;
}
