// The sampler thread's own state, shared by the files of this folder and by nothing else.
#pragma once

#include "pmp/proc/newcomers.h"
#include "pmp/sample/punctual.h"
#include "pmp/sample/recorder.h"
#include "pmp/target/live.h"
#include "pmp/trace/tracer.h"

#include <stdatomic.h>

enum task_file { FILE_SCHEDSTAT, FILE_STAT, FILE_SYSCALL, TASK_FILE_COUNT };

// Why the last stack of a thread is still true as long as its schedstat has not moved.
enum anchor {
    ANCHOR_NONE,
    ANCHOR_BLOCKED,
    ANCHOR_RELEASED, // it was waiting for a CPU when pmp let it go
};

// One thread of a target.
struct task {
    struct process *process;
    pid_t tid;
    struct live_target live;
    struct account *account;
    int fds[TASK_FILE_COUNT]; // -1 where not kept open
    struct proc_stat stat;    // as last read
    bool is_kept;             // by --thread and --tid
    bool is_gone;

    enum thread_state state, blocked_state;
    struct proc_syscall blocked, last_wait; // the last look, and the last that found it blocked
    enum anchor anchor;
    bool has_stack; // under the anchor; a filtered thread has none
    bool has_schedstat;
    struct proc_schedstat schedstat, first_schedstat;
    uint64_t booked_run_ns;
    uint64_t first_tick, ticks_running;
    int64_t first_looked_ns, looked_ns;
    int64_t ran_ns;      // when it was last seen to have run; 0 if not since the start
    int64_t slept_ns;    // the last time that it slept for several ticks
    int64_t expected_ns; // when a cold thread is to turn warm, or 0
    bool is_busy;        // it had also run shortly before that
    bool waits_for_cpu;  // long enough after waking for that to matter
    bool is_cold;        // quiet for so long that only the process's CPU clock watches it

    // What the last walks showed of its stack.
    uint64_t stack_top;
    bool needs_live_walk;

    // From the interrupt until the release.
    bool awaits_stop_all, is_attached;
    size_t attached_index;
    int64_t interrupted_ns;
    uint64_t interrupted_in_tick, wait_ns_at_interrupt;
    struct capture *capture; // taken, and not unwound yet
    uint64_t stops;
    struct registers stopped_registers;
    uint64_t times_scheduled_at_stop;

    // A wait whose timeout the last stops may have started again.
    struct restarted_wait {
        unsigned times; // in a row, at one place
        uint64_t place;
        int64_t at_ns, spared_ns;
        uint64_t switches_before; // the last stop; counted only where /proc hides system calls
    } restarted;
};

typedef VEC(struct task *) task_list;

enum { MOST_QUIET_SUMS = 32 };

struct process {
    pid_t pid;
    int task_dir;
    char name[PROC_NAME_SIZE];
    task_list tasks, warm; // `warm` are those that are not cold
    size_t next_to_rename;
    bool has_changed; // a task is gone, or has turned warm or cold
    bool is_gone;
    bool is_blind;    // /proc does not show where its threads wait
    bool is_refused;  // a note says why
    int64_t found_ns; // 0 if it was there at the start

    struct address_space space;
    int64_t verified_ns, prepared_for_ns;

    struct quiet_watch {
        bool has_clock;
        clockid_t clock;
        uint64_t sums[MOST_QUIET_SUMS]; // what the cold and the dead threads' run time may be
        size_t sum_count;
        int64_t distrusted_until_ns, next_expected_ns;
    } quiet;
};

struct sampler {
    struct recorder_config config;
    struct notes *notes;
    struct ledger *ledger;
    struct object_store *store;
    struct unwinder *unwinder;
    bool proc_shows_waits, is_privileged;
    long spare_fds;

    VEC(struct process *) processes;
    struct int_map process_by_pid, task_by_tid;
    struct newcomers newcomers;
    pid_list ids, undecided;
    atomic_uint naming_epoch; // odd while pmp may have helpers of its own

    struct punctuality punctuality;
    unsigned looks;
    uint64_t ticks; // taken
    const struct task *steered_by;
    bool has_warned_of_bias;
    int64_t now_ns; // at the start of the tick
    pid_list attached;
    _Atomic int64_t attentive_ns; // when it last saw to those; 0 while there are none
    VEC(struct capture *) captures, spare_captures;
    bool last_stop_was_late;
    int64_t released_ns, longest_hold_ns;
    uint8_t *scratch; // MAX_STACK_COPY bytes
    struct text kernel_stack;
};

// No frames, and marked as truncated.
extern const struct stack missed_stack;

// task.c: a thread's /proc files and its names. A failed read may set `is_gone`.
struct task *task_create(struct sampler *sampler, struct process *process, pid_t tid);
void task_destroy(struct sampler *sampler, struct task *task);
bool task_read_schedstat(struct sampler *sampler, struct task *task, struct proc_schedstat *out);
bool task_read_stat(struct sampler *sampler, struct task *task);
enum thread_state task_stat_state(const struct task *task);
bool task_read_syscall(struct sampler *sampler, struct task *task, struct proc_syscall *out);
void task_close_file(struct sampler *sampler, struct task *task, enum task_file file);
bool task_wants(const struct sampler *sampler, const struct task *task, enum thread_state state);
// Says what the thread does from this tick on.
void task_observe(struct sampler *sampler, struct task *task, struct observation seen);
// The same, with the system call of `task->blocked` if it waits, and no kernel frames.
void task_observe_plain(struct sampler *sampler, struct task *task, enum thread_state state,
                        const struct stack *stack, uint64_t claim);
void task_restate(struct sampler *sampler, struct task *task, enum thread_state state);

// process.c: a process's threads.
void process_add(struct sampler *sampler, pid_t pid);
void process_destroy(struct sampler *sampler, struct process *process);
void process_tick(struct sampler *sampler, struct process *process);
// Whether it is new or has just been through an exec, and so may exit or load libraries at once.
bool process_is_young(const struct process *process, int64_t now_ns);
// Makes sure of the maps for a stack that this thread had at that time, unless it has just done so.
void process_verify(struct sampler *sampler, struct task *task, int64_t as_of_ns);
// Reads all its unwind tables, before a walk for which a thread must wait.
void process_prepare(struct sampler *sampler, struct process *process);

// family.c: adds new descendants.
void family_tick(struct sampler *sampler);

// quiet.c: whether it is proven that no cold thread has run since the last tick.
bool quiet_nobody_woke(struct sampler *sampler, struct process *process);
// Turns warm the threads that are expected to wake soon.
void quiet_expect(struct sampler *sampler, struct process *process);
// Turns the thread cold or warm after a look. It ran for `burst_ns` since the one before.
void quiet_review(struct sampler *sampler, struct task *task, uint64_t burst_ns);

// look.c: chooses the cheapest true way to sample a thread on this tick.
void look_at(struct sampler *sampler, struct task *task);
// Observes a thread that has no stack to take, or whose stack is not wanted. False for any other.
bool look_needs_no_stack(struct sampler *sampler, struct task *task, enum thread_state state);
void look_by_stopping(struct sampler *sampler, struct task *task, enum thread_state state);

// blind.c: the look where /proc does not show system calls, and the first such look.
void blind_look(struct sampler *sampler, struct task *task);
void blind_begin(struct sampler *sampler, struct task *task);

// restart.c: keeps stops from starting one timeout again and again.
void restart_note_stop(struct task *task, const struct cpu_state *user);
// The thread has been scheduled since `before`.
void restart_note_activity(struct task *task, struct proc_schedstat before);
// Whether it must be left alone, after `times` such stops in a row.
bool restart_spares(const struct task *task, unsigned times);

// audit.c: for a thread whose share of running samples is not the kernel's, chooses the CPU for the
// next tick; and at the end, adds a note.
void audit_steer(struct sampler *sampler, const struct task *task);
void audit_report(struct sampler *sampler, const struct task *task);

// peek.c: reads the stack of the thread at `task->blocked` without stopping it.
// `is_fresh` says that this was read after `task->schedstat`. Returns whether only a stop can
// complete the stack.
bool peek_stack(struct sampler *sampler, struct task *task, enum thread_state state, bool is_fresh);
// Reads the code behind a restart_syscall.
void peek_real_syscall(const struct task *task, struct proc_syscall *blocked);
// The claim of ticks that wait for the stack of a thread blocked there.
uint64_t peek_claim(uint64_t pc, uint64_t sp);

// hold.c: stops one thread for a moment.
enum { CLAIM_NEXT_STOP = 1, MAX_STACK_COPY = 128 << 10 };
// Interrupts it, or does nothing if that has been done. False if it cannot be held.
bool hold_begin(struct sampler *sampler, struct task *task);
// Adds a note on why pmp may not trace it. False if it has simply gone.
bool hold_explain_refusal(struct sampler *sampler, struct task *task);
// Serves it at once if it stops within microseconds.
void hold_await_briefly(struct sampler *sampler, struct task *task);
void hold_serve_stopped(struct sampler *sampler);
// Reads what must be read at a stop, and undoes its EINTR. False if the thread has been killed.
bool hold_take_registers(struct task *task, const struct wait_event *event, struct cpu_state *user);
void hold_release(struct sampler *sampler, struct task *task, const struct wait_event *event,
                  int64_t since_ns);
// For a thread that is no longer attached and never stopped.
void hold_cancel(struct sampler *sampler, struct task *task, bool has_ended);
// Sleeps until a thread stops, the sampler is woken, or the time has passed.
void hold_sleep(int64_t duration_ns);
enum { SAMPLER_WAKE_SIGNAL = SIGURG };

// capture.c: gets the stack of a held thread.
// Copies it for later, or walks it now.
void capture_take(struct sampler *sampler, struct task *task, const struct cpu_state *user);
void capture_walk_live(struct sampler *sampler, struct task *task, const struct cpu_state *user);
void capture_reserve(struct sampler *sampler);
void capture_unwind_all(struct sampler *sampler);
// How much to copy, from the red zone up, and whether that is the whole stack. `thread_pointer` is
// 0 if unknown.
size_t capture_size(const struct task *task, uint64_t sp, uint64_t thread_pointer, bool *is_whole);
void capture_learn(struct task *task, const struct stack *stack);

// stop_all.c: stops together the threads whose look set `awaits_stop_all`.
void stop_all(struct sampler *sampler, struct process *process);
