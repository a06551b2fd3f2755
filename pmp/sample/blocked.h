// Reads the stack of a blocked thread without stopping it: it copies the stack, and then confirms
// from schedstat that the thread has not had a CPU meanwhile.
#pragma once

#include "pmp/sample/stack_walker.h"
#include "pmp/sample/thread_files.h"

// A thread's registers at its last stop. All zeros is none.
struct last_stop {
    struct registers registers;
    uint64_t times_scheduled; // 0 if unknown
    uint64_t switches_before; // voluntary ones, counted at some time before the stop; 0 if unknown
};

struct blocked_thread {
    struct thread_files *files;
    struct thread_stack *stack;
    struct last_stop *last_stop;
    const struct proc_syscall *wait;
    struct proc_schedstat schedstat; // as last read
    bool wait_is_newer;              // than that
    struct text *kernel_frames;      // where to read those to, or NULL
    bool is_stopped;                 // by job control
};

struct blocked_result {
    enum {
        BLOCKED_CONFIRMED,
        BLOCKED_MOVED_ON, // the stack has only the frame that is sure, and is marked
        BLOCKED_IN_EXEC,  // it has none
    } outcome;
    struct stack stack;         // its frames last until the next walk
    struct registers registers; // from which it was walked
    struct proc_syscall wait;   // with the arguments that it had then
    bool stop_would_help;       // only a stop can complete it, and that would do no harm
    bool has_kernel_frames;
    struct proc_schedstat schedstat;
};

struct blocked_result blocked_read(struct stack_walker *walker, struct blocked_thread thread);

// The number of the call, with restart_syscall seen through.
long blocked_real_call(const struct target *target, const struct proc_syscall *wait);
