// A timer of perf events on one thread. It counts the thread's CPU time, and when it fires the
// kernel takes a snapshot: the thread's registers and the inner end of its stack. That happens in
// the timer's interrupt, so no signal is made pending and no system call notices.
//
// Closing the timer, as pmp's death does, leaves nothing behind.
#pragma once

#include "collapse/base/cursor.h"
#include "pmp/arch/registers.h"

// The kernel's limit on a record is 64 KiB.
enum { SNAPSHOT_STACK_SIZE = 62 << 10, SNAPSHOT_KERNEL_DEPTH = 127 };

// The kernel allows no shorter period. A single timer has this one at first.
enum { SHORTEST_PERIOD_NS = 10 * 1000 };

struct kernel_snapshot {
    enum {
        SNAPSHOT_OF_NOTHING, // the thread is exiting, or runs a 32-bit program
        SNAPSHOT_WHOLE,
        SNAPSHOT_OFF_CPU, // only the registers: the thread waits for a CPU, with its stack in place
    } content;
    struct registers registers;
    size_t stack_size, kernel_depth;
    uint64_t kernel_addrs[SNAPSHOT_KERNEL_DEPTH]; // innermost first; a caller's is inside its call
    uint8_t stack[SNAPSHOT_STACK_SIZE];           // from the stack pointer up
};

// All zeros is a closed one.
struct perf_timer {
    bool is_open;
    int fd;
    struct perf_event_mmap_page *ring;
    size_t ring_size;
    bool has_kernel_frames;
    bool is_loaded; // it has been told to fire once, and has not
    int64_t period_ns;
    uint32_t turns_when_armed;
};

static inline bool perf_timer_has_fd(const struct perf_timer *timer, int fd)
{
    return timer->is_open && timer->fd == fd;
}

// These return 0 or an errno.
// One that fires only when it is armed, and then also sends `signal` to the calling thread.
int perf_timer_open_single(struct perf_timer *timer, pid_t tid, bool kernel_frames, int signal);
// One that fires again and again from now on, wakes nobody, and copies at most `stack_size` bytes.
int perf_timer_open_steady(struct perf_timer *timer, pid_t tid, bool kernel_frames,
                           int64_t period_ns, size_t stack_size);
// One that takes no snapshot, and fires only when it is armed and the thread runs its own code.
int perf_timer_open_signalling(struct perf_timer *timer, pid_t tid, int64_t period_ns);
// Has it send `signal` to that thread when it fires. If this fails, the timer is closed.
int perf_timer_direct(struct perf_timer *timer, pid_t tid, int signal);
// One that sends `signal` to the thread when that is about to run the instruction at `addr`, having
// run it `passes` times. It is a register of the CPU, and changes no code.
int perf_timer_open_breakpoint(struct perf_timer *timer, pid_t tid, int signal, uint64_t addr,
                               unsigned passes);
// One that fires only when it is armed, wakes nobody, and keeps only the registers.
int perf_timer_open_probe(struct perf_timer *timer, pid_t tid);
// One that fires whenever the thread leaves its CPU, and keeps only its registers.
int perf_timer_open_switches(struct perf_timer *timer, pid_t tid);
void perf_timer_close(struct perf_timer *timer);

// Has it fire once, when the thread has run for one period more.
bool perf_timer_arm(struct perf_timer *timer);
// Whether the thread was on a CPU when it was armed, or has got one since. It makes no system call.
bool perf_timer_has_started(const struct perf_timer *timer);
// Both keep it from firing until it is armed again. The second drops any snapshot that it has
// taken.
void perf_timer_pause(const struct perf_timer *timer);
void perf_timer_disarm(struct perf_timer *timer);
void perf_timer_set_period(struct perf_timer *timer, int64_t period_ns);

// Gives the latest snapshot since the last call, if there is one. It makes no system call.
bool perf_timer_take(struct perf_timer *timer, struct kernel_snapshot *snapshot);
// Since it was armed. It is exact for a breakpoint and for a timer with a ring; without one, a
// timer may have fired once it has counted one period.
bool perf_timer_may_have_fired(const struct perf_timer *timer);
// Whether the kernel has taken it off its thread, as it does at the exec of a setuid program.
bool perf_timer_is_dead(const struct perf_timer *timer);

// These two are for a timer of switches. The mark moves whenever the thread gets or leaves a CPU.
uint64_t perf_timer_switch_mark(const struct perf_timer *timer);
// If the thread was off its CPU at that mark, gives the registers with which it left. They are true
// if the mark has not moved by the time that they have been used.
bool perf_timer_take_off_cpu(const struct perf_timer *timer, uint64_t mark,
                             struct kernel_snapshot *snapshot);
