#include "pmp/sample/user_stop.h"

#include "collapse/base/clock.h"
#include "pmp/sample/look.h"
#include "pmp/sample/stop_risks.h"

// For how much of its CPU time a thread stays attached in the hope of reaching a breakpoint.
static const int64_t longest_delay_ns = NS_PER_MS;

// A thread that is seen in its own code again and again, and does not stop there, has blocked the
// signal since it was asked. It can be let go only after a stop, and this is the safest moment.
void user_stop_note_snapshot(struct sampled_thread *thread, const struct registers *registers)
{
    enum { PATIENCE = 8 };
    struct user_stop *stop = &thread->user_stop;
    struct running_reader *reader = thread->group->sampling->reader;
    int64_t due_ns = thread->request.asked_ns + 2 * thread->request.user_mode.delay_ns;
    if (!thread->known.awaits_user_mode || registers->in_syscall || clock_now_ns() < due_ns ||
        ++stop->times_overdue < PATIENCE)
        return;
    reader->check(reader, &thread->request);
}

void user_stop_give_up(struct sampled_thread *thread)
{
    thread->user_stop.needs_its_signals |= stop_signal_is_sent(&thread->request.stop_signal);
}

// If another signal has only come first, pmp's is still pending, and is dropped on release.
void user_stop_note_missed_signal(struct sampled_thread *thread)
{
    struct proc_signals signals = thread_files_read_signals(&thread->files);
    thread->user_stop.needs_its_signals =
        !(signals.pending & ~signals.blocked & signal_bit(thread->request.user_mode.signal));
}

bool user_stop_is_due(struct user_stop *stop, bool is_short)
{
    bool is_due = stop->run.left;
    if (is_due)
        live_walks_note_walk(&stop->run, is_short);
    else if (is_short)
        live_walks_note_short_copy(&stop->run);
    return is_due;
}

bool user_stop_is_possible(struct sampled_thread *thread, int expected_signal,
                           struct user_mode_stop *how)
{
    *how = thread->request.user_mode;
    if (thread->known.awaits_user_mode)
        return true;
    // Under another tracer, what the snapshot holds is better than nothing.
    if (thread_after_short_snapshot(&thread->known, thread->group->sampling->stops).action !=
            ACTION_TAKE_RUNNING ||
        thread->group->is_refused || thread->user_stop.needs_its_signals ||
        thread_may_lose_setuid(thread))
        return false;
    how->signal = stop_risks_idle_signal(thread, expected_signal);
    how->is_expected = how->signal == expected_signal;
    return how->signal && !stop_risks_bar_attaching(thread);
}

void user_stop_ask(struct sampled_thread *thread, const struct registers *registers,
                   struct user_mode_stop how)
{
    struct sampling *sampling = thread->group->sampling;
    struct running_request *request = &thread->request;
    uint64_t break_addr = registers->in_syscall ? registers->value[REGISTER_PC] : 0;
    if (!thread->known.awaits_user_mode) {
        // With short turns, an even delay would always end at the same point of one.
        how.delay_ns = (break_addr ? longest_delay_ns : STOP_SIGNAL_SHORTEST_DELAY_NS) +
                       thread->snapshot.delay_ns;
        how.break_addr = break_addr;
        how.passes = break_addr ? awaited_calls_watch(&thread->stack.awaited) : 0;
        thread->known = thread_after_short_snapshot(&thread->known, sampling->stops).next;
        thread->user_stop.times_overdue = 0;
        thread->user_stop.has_tried_release = false;
        look_with_stop(thread, how);
    } else if (break_addr && break_addr != request->user_mode.break_addr) {
        request->user_mode.break_addr = break_addr;
        request->user_mode.passes = awaited_calls_watch(&thread->stack.awaited);
        sampling->reader->move_breakpoint(request);
    }
}
