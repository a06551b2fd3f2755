// Decides when a thread's own seccomp filter makes a stop of it too great a risk.
//
// A stop that lands in a poll, a sleep or a timed futex wait sends the thread on into
// restart_syscall, unless pmp lives to have the wait made again. A filter that lists only the
// program's own calls kills for that. So such a thread is stopped only once there is a sign that it
// makes none of those waits: it has been found in several of other kinds, or it runs without any.
#pragma once

#include "pmp/arch/syscall.h"
#include "pmp/sample/thread_files.h"

// All zeros is a thread that has had no look.
struct filter_risk {
    bool makes_such_waits;
    unsigned other_waits;
    int64_t last_wait_ns;
    bool runs_without_waits;

    bool has_own_filter;
    int64_t next_check_ns;
    // How often it had waited when that was last seen to change, plus one, and its CPU time then.
    uint64_t switches, run_ns;
};

// Call this for each wait that a look or a stop finds.
void filter_risk_note_wait(struct filter_risk *risk, const struct syscall *call, int64_t now_ns);
bool filter_risk_bars_stop(struct filter_risk *risk, pid_t pid, struct thread_files *files,
                           int64_t now_ns);
