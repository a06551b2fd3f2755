// What is known of a thread once it has stopped for pmp. Like those of thread_state.h, these
// functions have no effects.
#pragma once

#include "pmp/sample/thread_state.h"

// What came of ACTION_TAKE_RUNNING: the thread is held.
struct stop_evidence {
    const struct cpu_state *cpu;
    enum call_fate fate;
    uint64_t transfer_size, io_count; // for FATE_STARTED_OVER; the count is 0 if it will not tell
    int64_t asked_ns, now_ns;
    int64_t uncounted_ns; // the most run time that its schedstat can have lacked when it was asked
    bool is_together;     // with all the others, as --stop-all does
    bool is_group_stop;   // job control has stopped its process
    bool is_at_breakpoint;
    struct restart restart;
    struct stack_print stack_print;
    bool has_schedstat;
    struct proc_schedstat schedstat;
};

struct stop_decision {
    struct knowledge next;
    bool has_stack;    // false if the program in which it was seen has been replaced
    bool is_corrected; // the sample's state is now `next.state`, and its call `wait`
    struct proc_syscall wait;
    bool keeps_schedstat;  // until that moves on, a stop would find the same registers
    int64_t held_since_ns; // before that it would have waited anyway
};

// Whether it took so long to stop that it must have been waiting for a CPU.
bool stop_is_late(const struct stop_evidence *seen);
// Reading schedstat lengthens the hold, so it is wanted only where it is of use.
bool stop_wants_schedstat(const struct knowledge *known, const struct stop_evidence *seen);
struct stop_decision thread_after_stop(const struct knowledge *known,
                                       const struct stop_evidence *seen);
