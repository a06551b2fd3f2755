// Samples processes from a thread of its own, and hands over harvests.
//
// The calling thread must be pmp's first, and must block every signal that it wants to handle
// before recorder_resume. One recorder at a time.
#pragma once

#include "pmp/proc/procfs.h"
#include "pmp/sample/ledger.h"
#include "pmp/symbol/symbolizer.h"

struct recorder_config {
    struct ledger_config ledger;
    int64_t duration_ns; // -1 for no deadline
    int64_t period_ns;   // 0, or how often to cut a harvest
    uint64_t max_ticks;  // 0 for no limit
    bool first_tick_at_once;
    bool children;
    // pmp started this process: it adopts its orphans, and the recording ends with it.
    pid_t command_pid;
    const pid_list *earlier_children; // of pmp's, which are not the command's
    bool stop_all;
    // Walk every running thread while it is held. That holds it longer, and spares a thread with
    // an unusual stack its one truncated sample: for a look of a few ticks.
    bool walks_live;
    bool wants_kernel_frames;
    size_t max_depth;
    const char *const *debug_dirs;
    size_t debug_dir_count;
};

struct recorder;

// Check each process with refusal_check first. This raises the limit on open files.
struct recorder *recorder_create(struct recorder_config config, const pid_list *pids,
                                 struct notes *notes);
// Call recorder_finish first, if it was ever resumed.
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder, recorder_destroy)

// Starts sampling, or goes on after a pause; the ticks in between are missed.
MUST_USE struct error *recorder_resume(struct recorder *recorder);
// Lets go of every thread. Call it before pmp is suspended. False if the sampler is stuck in the
// kernel and may still hold one: then do not suspend, and do not resume.
bool recorder_pause(struct recorder *recorder);
// Ends sampling, within a second whatever the targets do, and cuts the last harvest.
void recorder_finish(struct recorder *recorder);

// After that: whether a stuck sampler is still attached to a thread, so that pmp must exit soon.
bool recorder_may_hold_threads(const struct recorder *recorder);

// Readable when a harvest is ready or the recording is over; recorder_is_over clears it.
int recorder_event_fd(const struct recorder *recorder);
// Whether the deadline has passed or the targets are gone. Call it at least ten times a second: it
// also reaps pmp's children.
bool recorder_is_over(struct recorder *recorder);
bool recorder_targets_are_gone(const struct recorder *recorder);
int64_t recorder_elapsed_ns(const struct recorder *recorder);
int64_t recorder_start_unix_ns(const struct recorder *recorder);
struct progress recorder_progress(struct recorder *recorder);

// Makes a harvest of everything since the last one, without disturbing the sampling.
void recorder_cut(struct recorder *recorder);
// The oldest harvest not yet taken, or NULL.
struct harvest *recorder_take(struct recorder *recorder);

// For a symbolizer that is to name the harvests, and must not outlive the recorder.
struct symbolizer_config recorder_symbolizer_config(struct recorder *recorder);
// symbolizer_name, without taking the symbolizer's child processes for the command's orphans.
struct profile *recorder_name(struct recorder *recorder, struct symbolizer *symbolizer,
                              const struct profile *profile);

// What the sampler last saw of a live thread. Its stack is in that thread's last run.
struct thread_view {
    pid_t pid, tid;
    enum thread_state state;
    // Unless it was running: its call, with restart_syscall seen through, and where it made it.
    struct proc_syscall blocked;
    // Since the first look at it, pmp's own stops included.
    uint64_t times_scheduled, stops;
    int64_t cpu_ns;
};

typedef VEC(struct thread_view) thread_view_list;

// These two need the recorder to be paused or finished; they give nothing if its sampler is stuck.
void recorder_threads(const struct recorder *recorder, thread_view_list *threads);
// The module whose code or data lies at a run-time address, and the offset into it.
bool recorder_locate(struct recorder *recorder, pid_t pid, uint64_t addr, struct module_ref *module,
                     uint64_t *offset);
