// Holds one thread for a moment, with ptrace, and leaves no trace.
//
// Every call must come from the same thread of pmp, which must have SIGCHLD blocked. When that
// thread exits, the kernel lets go of whatever is still attached: nothing else cancels an interrupt
// whose thread has not stopped yet.
#pragma once

#include "pmp/proc/procfs.h"
#include "pmp/trace/stop_effect.h"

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

// The first and the last call of the tracing thread.
void tracer_start(void);
void tracer_end(void);

// Returns 0 or an errno. `attached` lists the threads that are attached already. A thread can be
// let go again only once it has stopped.
int tracer_attach(pid_t tid, const pid_list *attached);
// For a thread that is dead or dying, and that the caller will no longer list as attached.
void tracer_note_dying(pid_t tid);
// Asks an attached thread to stop, which does nothing new if it has been asked before. False if it
// is no longer attached, as after an exec in its process.
bool tracer_interrupt_if_attached(pid_t tid, pid_t pid);

// The next thread that has stopped or died, without waiting. A dead one is handed on to its parent.
// A stopped one is reported again and again until it is released.
bool tracer_poll(struct trace_event *event);
// The same for one thread, which counts as gone if it is no longer attached.
bool tracer_poll_thread(pid_t tid, struct trace_event *event);

struct stopped_thread {
    struct cpu_state cpu;
    enum call_fate fate;
    struct transfer transfer; // if that is what was started over or cut short
};

// Reads a stopped thread's registers; false if it has been killed. If the stop has ended a call
// that can be made again, this also sees to that. The event's signal must be 0 if pmp has sent it.
// `seen` is the last wait in which /proc has shown the thread, or NULL.
bool tracer_take_registers(pid_t pid, const struct trace_event *event, const struct syscall *seen,
                           struct stopped_thread *thread);
// The descriptor for which the kernel has sent the event's signal, or -1.
int tracer_signal_fd(const struct trace_event *event);
// Passes on any signal, and detaches.
void tracer_release(const struct trace_event *event);

// Whether ptrace may be called at all: a seccomp filter can forbid it.
bool tracer_is_available(void);
