// Holds one thread for a moment, with ptrace, and leaves no trace.
//
// Every call must come from the same thread of pmp, which must have SIGCHLD blocked. When that
// thread exits, the kernel lets go of whatever is still attached: nothing else cancels an interrupt
// whose thread has not stopped yet.
#pragma once

#include "pmp/arch/registers.h"
#include "pmp/proc/procfs.h"

#include <signal.h>
#include <sys/types.h>

enum trace_event_kind {
    EVENT_INTERRUPTED, // by pmp
    EVENT_SIGNAL,      // it was about to receive `signal`
    EVENT_GROUP_STOP,  // job control has stopped its process
    EVENT_GONE,
};

struct trace_event {
    enum trace_event_kind kind;
    pid_t tid; // after an exec from another thread, the leader's
    int signal;
};

struct trace_event trace_event_decode(const siginfo_t *info);

// The first and the last call of the tracing thread.
void tracer_start(void);
void tracer_end(void);

// Attaches, and asks thread `tid` of process `pid` to stop. Returns 0 or an errno.
// `attached` lists the threads that are attached already.
int tracer_attach_and_interrupt(pid_t tid, pid_t pid, const pid_list *attached);
// Asks an attached thread to stop, which does nothing new if it has been asked before. False if it
// is no longer attached, as after an exec in its process.
bool tracer_interrupt_if_attached(pid_t tid, pid_t pid);

// The next thread that has stopped or died, without waiting. A dead one is handed on to its parent.
// A stopped one is reported again and again until it is released.
bool tracer_poll(struct trace_event *event);
// The same for one thread, which counts as gone if it is no longer attached.
bool tracer_poll_thread(pid_t tid, struct trace_event *event);

// Reads a stopped thread's registers; false if it has been killed. If the stop made a call fail
// with EINTR, this also has the call made again, and its timeout then starts afresh.
bool tracer_take_registers(const struct trace_event *event, struct cpu_state *cpu);
// Passes on any signal, and detaches.
void tracer_release(const struct trace_event *event);

// Whether a thread that waits in this call can be stopped without any effect on it.
bool tracer_stop_is_harmless(pid_t tid, const struct syscall *call);

// Whether ptrace may be called at all: a seccomp filter can forbid it.
bool tracer_is_available(void);
