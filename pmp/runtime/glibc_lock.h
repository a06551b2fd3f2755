// Recognises glibc's locks, and its joins, by the memory around a futex and without any symbol.
#pragma once

#include "pmp/arch/syscall.h"
#include "pmp/runtime/runtime.h"
#include "pmp/target/target.h"

struct glibc_lock {
    enum futex_use kind;    // USE_UNKNOWN if it is none of them
    uint64_t address;       // of the lock; otherwise of the futex
    unsigned readers;       // that hold an rwlock
    bool has_owner;         // or a thread that is being joined
    pid_t inner_tid;        // the owner's id in its own pid namespace; 0 if glibc has seen it exit
    bool is_shared;         // between processes
    bool is_unchecked;      // an unlock by another thread than its owner works
    bool is_changing_hands; // it has a mutex's shape, but no settled owner; `kind` is unknown
    bool inherits_priority; // the kernel keeps its queue, and hands it on
};

// `call` is a futex wait.
struct glibc_lock glibc_lock_read(const struct target *target, const struct syscall *call);
