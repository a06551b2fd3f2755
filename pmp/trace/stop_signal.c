#include "pmp/trace/stop_signal.h"

#include <unistd.h>

bool stop_signal_open(struct stop_signal *signal, pid_t tid, int number, int64_t delay_ns,
                      int wake_signal)
{
    *signal = (struct stop_signal){.tid = tid, .number = number, .wake_signal = wake_signal};
    return !perf_timer_open_signalling(&signal->timer, tid, delay_ns);
}

static void close_breakpoint(struct stop_signal *signal)
{
    perf_timer_close(&signal->breakpoint);
    perf_timer_close(&signal->probe);
}

void stop_signal_close(struct stop_signal *signal)
{
    perf_timer_close(&signal->timer);
    close_breakpoint(signal);
}

static const struct perf_timer *sender_of(const struct stop_signal *signal)
{
    return signal->breakpoint.is_open ? &signal->breakpoint : &signal->timer;
}

bool stop_signal_is_sent(const struct stop_signal *signal)
{
    return sender_of(signal)->is_loaded && perf_timer_may_have_fired(sender_of(signal));
}

// False if it is too late for that.
static bool hold_back(struct stop_signal *signal)
{
    if (stop_signal_is_sent(signal))
        return false;
    if (sender_of(signal)->is_loaded)
        perf_timer_pause(sender_of(signal));
    return !stop_signal_is_sent(signal);
}

static bool set_breakpoint(struct stop_signal *signal, uint64_t addr, unsigned passes)
{
    if (perf_timer_open_breakpoint(&signal->breakpoint, signal->tid, signal->number, addr, passes))
        return false;
    if (!perf_timer_arm(&signal->breakpoint)) {
        close_breakpoint(signal);
        return false;
    }
    signal->break_addr = addr;
    if (!passes && !perf_timer_open_probe(&signal->probe, signal->tid))
        perf_timer_arm(&signal->probe);
    return true;
}

bool stop_signal_aim(struct stop_signal *signal, uint64_t break_addr, unsigned passes)
{
    struct perf_timer *timer = &signal->timer;
    if (!timer->is_open)
        return false;
    // A timer that has no ring, for lack of locked memory, cannot say whether it has fired.
    if ((timer->is_loaded && !timer->ring) || !hold_back(signal))
        return true;
    bool had_breakpoint = signal->breakpoint.is_open;
    close_breakpoint(signal);
    bool has_breakpoint = break_addr && timer->ring && set_breakpoint(signal, break_addr, passes);
    if (had_breakpoint && has_breakpoint)
        return true;
    // A signal that the old timer has yet to deliver must not go to the thread.
    if (had_breakpoint) {
        perf_timer_close(timer);
        if (perf_timer_open_signalling(timer, signal->tid, STOP_SIGNAL_SHORTEST_DELAY_NS))
            return false;
    }
    int code = has_breakpoint ? perf_timer_direct(timer, gettid(), signal->wake_signal)
                              : perf_timer_direct(timer, signal->tid, signal->number);
    return !code && perf_timer_arm(timer);
}

bool stop_signal_give_up_breakpoint(struct stop_signal *signal)
{
    if (!signal->breakpoint.is_open || !perf_timer_may_have_fired(&signal->timer) ||
        !hold_back(signal))
        return false;
    stop_signal_aim(signal, 0, 0);
    return true;
}

bool stop_signal_has_fd(const struct stop_signal *signal, int fd)
{
    return perf_timer_has_fd(sender_of(signal), fd);
}

bool stop_signal_saw_call(struct stop_signal *signal)
{
    struct kernel_snapshot seen;
    return perf_timer_take(&signal->probe, &seen) && seen.content == SNAPSHOT_WHOLE &&
           seen.registers.value[REGISTER_PC] == signal->break_addr &&
           registers_await_result(&seen.registers);
}
