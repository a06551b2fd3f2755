// Samples every thread of some processes, one tick at a time, and tells an observer what it sees.
//
// All calls from sampler_begin to sampler_end must come from one thread, which should exit straight
// afterwards: only that lets go of a thread that was asked to stop and has not. Another thread may
// then begin again.
#pragma once

#include "collapse/analysis/select.h"
#include "pmp/proc/procfs.h"
#include "pmp/sample/holder_search.h"
#include "pmp/sample/observer.h"
#include "pmp/sample/program_tasks.h"
#include "pmp/sample/stops.h"

#include <pthread.h>

// Is shown all the tasks, after the first tick and after the last, in the sampler's thread.
struct task_census {
    void (*begin)(void *context, pid_t pid, bool is_last);
    struct task_consumer consumer;
    bool wants_first;
};

// How much is read of a wait besides its stack and its call.
enum waits_read { WAITS_UNREAD, WAITS_WITH_OBJECTS, WAITS_WITH_HOLDERS };

struct sampler_config {
    int64_t interval_ns;
    const struct selection *selection; // a thread or a state that it leaves out is never stopped
    bool children;
    // Set if pmp has started the one process, and so adopts its orphans: the children that pmp had
    // before, which are not the command's.
    const pid_list *inherited_children;
    enum stops stops;
    // Walk every running thread while it is held. That holds it longer, and spares a thread with
    // an unusual stack its one truncated sample: for a recording of a few ticks.
    bool walks_live;
    bool wants_kernel_frames;
    bool is_native; // read no language's own frames or names
    bool records_tasks;
    struct task_census census; // for a recording of threads; all zeros for none
    enum waits_read waits;
    holder_finder *find_outside_holders; // or NULL
    bool reads_commands;
    size_t max_depth;
    const char *const *debug_dirs;
    size_t debug_dir_count;
};

struct sampler;

// Returns whether running threads will be read by snapshots. Finding that out takes some 15 ms, so
// call it before starting a command; sampler_create does so otherwise.
bool sampler_prepare(enum stops stops);

// Check each process with refusal_check first. This raises the limit on open files.
struct sampler *sampler_create(struct sampler_config config, const pid_list *pids,
                               struct observer observer, struct notes *notes);
void sampler_destroy(struct sampler *sampler);

// Call it before starting the thread, from a thread that outlives it.
void sampler_block_signals(void);
void sampler_begin(struct sampler *sampler);
void sampler_end(struct sampler *sampler);

void sampler_tick(struct sampler *sampler);
// Call it for a tick that is overdue, by the monotonic clock. If it fell while a target's long call
// kept the sampler waiting, this tells the observer what is known of it, and returns true.
bool sampler_makes_up_tick(struct sampler *sampler, int64_t due_ns);
// Until when, on the monotonic clock, the targets must be left alone.
int64_t sampler_rest_until_ns(const struct sampler *sampler);
// The part of that which makes up for the CPU time of the last tick.
int64_t sampler_own_rest_until_ns(const struct sampler *sampler);
// Does the work between ticks. It returns at `until_ns` on the monotonic clock, or earlier.
void sampler_wait(struct sampler *sampler, int64_t until_ns);
// Whether a tick, or a long wait between two, has shown every process to have exited.
bool sampler_targets_are_gone(const struct sampler *sampler);
// Whether objects have retired since the last call. They wait in sampler_objects to be closed.
bool sampler_has_retired(struct sampler *sampler);

// Any thread may call these four.
// Makes sampler_wait return in the sampler's thread.
void sampler_wake(pthread_t thread);
// When it last saw to the threads that it may be holding up; 0 while there are none.
int64_t sampler_attentive_ns(const struct sampler *sampler);
// Call it before starting child processes of pmp's own, and again after waiting for them.
void sampler_toggle_helpers(struct sampler *sampler);
// The files that the stacks' frames lie in.
struct object_store *sampler_objects(const struct sampler *sampler);

// What the sampler last saw of a live thread.
struct thread_view {
    pid_t pid, tid;
    const char *given_name; // by its language, or NULL; it lasts as long as the sampler
    enum thread_state state;
    // Unless it was running: its call, with restart_syscall seen through, and where it made it.
    struct proc_syscall blocked;
    bool is_from_stop; // and not from /proc
    // Since the first look at it, pmp's own stops included.
    uint64_t times_scheduled, stops;
    int64_t cpu_ns;
    uint64_t task; // with a census: one more than the id of the task that its stack is of; or 0
};

typedef VEC(struct thread_view) thread_view_list;

// The rest are for when no thread is between sampler_begin and sampler_end.
// Retires the objects that the targets have given up, as sampling does by itself.
void sampler_sweep(struct sampler *sampler);
void sampler_retire_all(struct sampler *sampler);
void sampler_threads(const struct sampler *sampler, thread_view_list *threads);
// NULL for a process that it does not sample.
const struct languages *sampler_languages(const struct sampler *sampler, pid_t pid);
// The object whose code or data lies at a run-time address, and the offset into it; or NULL.
const struct object *sampler_locate(struct sampler *sampler, pid_t pid, uint64_t addr,
                                    uint64_t *offset);
