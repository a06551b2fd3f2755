// Whether a process can be profiled; and if not, why, and what to do about it.
#pragma once

#include "collapse/base/error.h"

#include <sys/types.h>

// All that the diagnosis goes by.
struct refusal_facts {
    pid_t pid;
    bool is_zombie, is_kernel_thread, is_32_bit;
    pid_t parent;
    bool memory_is_forbidden; // the kernel's own verdict, which is ptrace's too
    bool ptrace_is_filtered;

    uid_t own_uid, target_uid;
    bool same_ids;              // all its user and group ids are pmp's
    bool has_more_capabilities; // than pmp
    bool is_dumpable;
    bool has_cap_sys_ptrace;      // pmp, that is
    bool in_other_user_namespace; // pmp is in one that does not contain the target
    int yama_scope;               // 0 without Yama
};

// `proc` is where procfs is mounted. The two verdicts of the kernel are left false.
bool refusal_read_facts(const char *proc, pid_t pid, struct refusal_facts *facts);
// NULL if the facts allow profiling.
MUST_USE struct error *refusal_explain(const struct refusal_facts *facts);

// Both of those for a live process, which it does not disturb. One that has gone is no error.
MUST_USE struct error *refusal_check(pid_t pid, bool needs_ptrace);

// Whether pmp may trace even a command that it starts.
MUST_USE struct error *refusal_check_own(bool needs_ptrace);

// Whether pmp has CAP_SYS_PTRACE.
bool refusal_is_privileged(void);
