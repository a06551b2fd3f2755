// Decides when a thread's own seccomp filter makes any stop of it too great a risk.
//
// A stop that lands in a timed wait sends the thread on into restart_syscall, unless pmp lives to
// have the wait made again. A filter that lists only the program's own calls kills for that.
#pragma once

#include "pmp/arch/syscall.h"

#include <sys/types.h>

// All zeros is a thread that has had no look.
struct filter_risk {
    bool makes_such_waits;
    bool has_own_filter;
    int64_t next_check_ns;
};

// Call this for each wait that a look or a stop finds.
void filter_risk_note_wait(struct filter_risk *risk, const struct syscall *call);
// Once true, it stays so.
bool filter_risk_bars_stops(struct filter_risk *risk, pid_t pid, pid_t tid, int64_t now_ns);
