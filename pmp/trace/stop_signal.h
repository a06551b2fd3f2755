// The signal that stops an attached thread in its own code, and so outside any system call.
//
// A thread that blocks the signal meanwhile can find it, so no more than one is ever sent. A timer
// or a breakpoint sends it, and one takes over from the other only if that has not fired.
#pragma once

#include "pmp/trace/perf_timer.h"

// The timer goes on interrupting a thread that is in the kernel, so it is not the shortest.
enum { STOP_SIGNAL_SHORTEST_DELAY_NS = 5 * SHORTEST_PERIOD_NS };

// All zeros is a closed one.
struct stop_signal {
    pid_t tid;
    int number, wake_signal;
    uint64_t break_addr;
    // While there is a breakpoint, the timer only sends `wake_signal` to the calling thread.
    struct perf_timer timer, breakpoint, probe;
};

// The timer fires when the thread has run for `delay_ns`, once it is aimed.
bool stop_signal_open(struct stop_signal *signal, pid_t tid, int number, int64_t delay_ns,
                      int wake_signal);
void stop_signal_close(struct stop_signal *signal);

// Has it sent when the thread gets to `break_addr`, having gone past `passes` times; or by the
// timer, if that is 0 or the machine has no breakpoints. False if it will never be sent.
bool stop_signal_aim(struct stop_signal *signal, uint64_t break_addr, unsigned passes);
// Call it on `wake_signal`. It gives up a breakpoint that was not reached in time, and then returns
// true.
bool stop_signal_give_up_breakpoint(struct stop_signal *signal);

bool stop_signal_is_sent(const struct stop_signal *signal);
// These two are for a thread that has stopped.
bool stop_signal_has_fd(const struct stop_signal *signal, int fd);
// Whether it was in the call that ends at its breakpoint when that was set.
bool stop_signal_saw_call(struct stop_signal *signal);
