// What a ptrace stop does to the system call that a thread is in, and what can be undone.
//
// A stop makes a signal pending, and the kernel then ends any call that a signal can end.
#pragma once

#include "pmp/arch/registers.h"
#include "pmp/arch/transfer.h"
#include "pmp/proc/descriptor.h"

// Whether a thread that waits in this call can be stopped without any effect on it.
bool stop_is_harmless(pid_t tid, const struct syscall *call);

enum call_fate {
    FATE_UNTOUCHED,
    FATE_REPEATED,     // a wait is made again, and its timeout starts afresh
    FATE_STARTED_OVER, // a transfer is made again, from its first byte
    FATE_CUT_SHORT,    // the program gets a count that is smaller than it would have been
    FATE_INTERRUPTED,  // the program gets EINTR
};

// All that a call's fate depends on. Only what can matter for that call is filled in.
struct call_facts {
    const struct cpu_state *cpu;
    struct transfer transfer;
    struct descriptor descriptor, source; // the position of `source` is where the call left off
    bool is_filtered;                     // by seccomp
    bool has_signal;                      // one that would have ended the call without pmp
};

// For a stopped thread. `signal` is the one that it is about to receive, or 0.
struct call_facts call_facts_read(pid_t pid, pid_t tid, const struct cpu_state *cpu, int signal);
// It has no effects. The first two fates after FATE_UNTOUCHED are for the caller to bring about.
enum call_fate call_fate_of(const struct call_facts *facts);
