// All that is known of some processes at one moment, as plain data.
//
// gather/ fills a snapshot, judge/ draws conclusions from it, and report/ puts both into words.
// Rows refer to each other by pid, tid or number, and nothing in them needs the processes to exist.
#pragma once

#include "collapse/profile/profile.h"
#include "pmp/hang/wait.h"
#include "pmp/proc/procfs.h"
#include "pmp/runtime/task_reader.h"

// All text is clean, as by text_append_clean. What is unknown is 0.

// Where and when it was taken.
struct origin {
    int64_t unix_ns;
    string_id host, kernel, boot_id;
    // A core tells nothing of descriptors, signal handlers, other processes or progress.
    bool is_core;
    uint64_t core_size, whole_core_size; // the second is more if the core was cut off
};

// The signal that ended the process of a core.
struct crash {
    int signal;
    pid_t tid; // that got it
    enum crash_cause {
        CRASH_UNEXPLAINED,
        CRASH_FAULT,  // by an instruction; `code` is its si_code
        CRASH_RAISED, // the process sent it
        CRASH_SENT,   // another did
        CRASH_BY_KERNEL,
    } cause;
    int code;
    uint64_t addr;
    bool is_at_bad_pc; // it went to `addr` for its next instruction
    bool is_out_of_stack;
    pid_t sender;
    string_id message;    // that glibc printed before it called abort
    stack_id interrupted; // if the thread was in a signal's handler: its stack outside all
};

// How a thread compares with an earlier snapshot of its process.
enum movement {
    MOVEMENT_UNKNOWN,
    MOVEMENT_NONE,       // it has not had a CPU since
    MOVEMENT_SAME_PLACE, // it may have, but has the same stack and wait
    MOVEMENT_MOVED,
    MOVEMENT_NEW,
    MOVEMENT_COUNT,
};

enum { PROCESS_MARKS = 1 << 20 };

struct snapshot_process {
    pid_t pid;
    char name[PROC_NAME_SIZE];
    string_id command;
    long thread_count; // with the leader, even if that is dead
    bool is_target;    // otherwise a chain of waits led to it, or it is a tracer
    bool is_zombie, has_dead_leader, is_frozen;
    bool is_nested; // in a pid namespace below pmp's
    bool catches_any_signal, catches_child;
    bool catches_timer; // SIGALRM, or the signal of a timer that it has created
    pid_t tracer;
    pid_t inner_pid; // in its own pid namespace; read only if the snapshot is to be saved
    // These tell it from others that have had its id. The last is one of PROCESS_MARKS, and follows
    // from the random bytes that a program is given, without giving those away.
    uint64_t start_ticks, initial_sp, mark;
    size_t other_children; // of a target, that have no row
    // Its CPU time before its threads were read, and after the last look at anything.
    int64_t cpu_before_ns, cpu_after_ns;
    // Its waits are known only from stops. Those move its CPU clock, or that is too coarse to move.
    bool hides_calls;
};

// Whether none of its threads can have run while they were read.
static inline bool snapshot_process_stood_still(const struct snapshot_process *process)
{
    return !process->hides_calls && process->cpu_before_ns == process->cpu_after_ns;
}

// What a thread did while it was sampled. All zeros if it was not.
struct watch {
    bool has_samples;
    thread_id samples; // in the profile
    int64_t cpu_ns;
    uint64_t times_scheduled; // pmp's own stops included
    uint64_t stops;
    double share; // of its samples that are in the function in which it is shown to run; or 0
};

// Threads are read one after another, so a cycle of waits among them may never have existed.
// Those that seem to be in one, or behind one, are read again.
enum second_look {
    LOOK_NOT_TAKEN,
    LOOK_DIFFERED,
    LOOK_REPEATED,    // it had the same call and the same holders
    LOOK_STOOD_STILL, // and neither it nor they, nor their holders, ran while that was read
};

struct snapshot_thread {
    pid_t pid, tid;
    char name[PROC_NAME_SIZE]; // a core has only the first thread's
    bool is_shown;             // it is a target's, and was chosen; the others only complete a chain
    bool is_followed;          // the holders of its wait were looked for
    enum thread_state state;
    struct proc_syscall blocked; // with restart_syscall seen through
    stack_id stack;              // in the profile; 0 if there is none
    struct text kernel_frames;   // in D state; as proc_read_kernel_stack gives them
    struct wait wait;
    struct watch watch;
    enum second_look second_look;
    // Of a live thread, these two are read only if the snapshot is to be saved.
    pid_t inner_tid;
    uint64_t turns; // how often it has had a CPU in all
    enum movement movement;
};

// As `struct task` has it.
struct snapshot_task {
    pid_t pid;
    uint64_t id, awaited_id;
    const struct task_reader *kind;
    string_id name, reason, aim;
    enum thread_state state;
    enum task_wait wait;
    bool is_housekeeping;
    int64_t mailbox;
    stack_id stack, creator; // in the profile; 0 if there is none
};

struct snapshot {
    struct origin origin;
    struct crash crash;
    struct text warnings; // about a core's files; each ends in a NUL
    struct {
        bool exists; // it has been compared with one
        int64_t unix_ns;
        pid_list ended; // the shown threads of that one which this one lacks
    } earlier;
    struct profile *profile; // the samples of the watch, with names and times
    bool only_language;      // show no native frame of a stack that has others
    int64_t watched_ns;      // 0 for a single look
    struct strings strings;
    VEC(struct snapshot_process) processes;
    VEC(struct snapshot_thread) threads;
    VEC(struct snapshot_task) tasks, first_tasks; // at the end of the watch, and at its start
    struct int_map process_index, thread_index;   // kept by the functions that add rows
};

// It has an empty profile.
struct snapshot *snapshot_create(void);
void snapshot_destroy(struct snapshot *snapshot);
DEFINE_CLEANUP(struct snapshot, snapshot_destroy)

// Each adds a row for an id that has none, and may move the other rows of that table. A thread's
// process must have a row already. A new thread is in no system call.
struct snapshot_process *snapshot_add_process(struct snapshot *snapshot, pid_t pid,
                                              const char *name);
struct snapshot_thread *snapshot_add_thread(struct snapshot *snapshot, pid_t pid, pid_t tid,
                                            const char *name);
void snapshot_rename_thread(struct snapshot_thread *thread, const char *name);
void snapshot_copy_name(char to[PROC_NAME_SIZE], const char *name);

// NULL if there is no such row. As with strchr, the result is as constant as the argument.
struct snapshot_process *snapshot_process(const struct snapshot *snapshot, pid_t pid);
struct snapshot_thread *snapshot_thread(const struct snapshot *snapshot, pid_t tid);

// For people: its name, or a word that stands for an unknown one.
static inline const char *snapshot_thread_name(const struct snapshot_thread *thread)
{
    return *thread->name ? thread->name : "thread";
}

// Cleans the text first.
string_id snapshot_string(struct snapshot *snapshot, const char *text);

static inline const char *snapshot_text(const struct snapshot *snapshot, string_id id)
{
    return strings_text(&snapshot->strings, id);
}

// The value of `blocked` for a thread that is not.
#define NOT_BLOCKED ((struct proc_syscall){.is_running = true, .call.number = -1})
