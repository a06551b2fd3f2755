// A live process as a target. Reading it does not stop it.
#pragma once

#include "pmp/target/target.h"

// The kernel shows a process through any of its threads, but not through a dead one, and the first
// thread may be the first to die. So whoever looks at a thread reads through that one.
struct live_target {
    struct target target;
    pid_t pid, tid;
};

// It holds nothing open, and needs no release.
struct live_target live_target(pid_t pid, pid_t tid);

// Whether the kernel refuses pmp the process's memory, and so would refuse ptrace.
bool live_target_is_forbidden(const struct live_target *live);
