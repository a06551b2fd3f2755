// The one pipeline from live processes to a profile with names, for record, top, watch and dump:
// sampler -> ledger -> chunks -> window.
//
// Sampling runs on a thread of its own, so nothing that the caller does delays a tick. The caller
// must be pmp's first thread, and must block every signal that it wants to handle before
// recorder_resume. One recorder at a time.
#pragma once

#include "pmp/record/tick_loop.h"
#include "pmp/record/window.h"
#include "pmp/symbol/symbolizer.h"

struct recorder_config {
    struct sampler_config sampler;
    struct schedule schedule;
    struct ledger_keeps keeps;
    int64_t window_ns; // as `span_ns` in window.h
    bool is_offline;   // never wait for debuginfod
};

struct recorder;

// Check each process with refusal_check first. If `inherited_children` is set, the recording ends
// with the command that pmp has started.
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
// Ends sampling after the tick in hand, and cuts the last chunk. A sampler that a target blocks is
// given up within a second.
void recorder_finish(struct recorder *recorder);
// After that: whether a stuck sampler is still attached to a thread, so that pmp must exit soon.
bool recorder_may_hold_threads(const struct recorder *recorder);

// Readable when a period or the recording is over, or a file is to be closed; recorder_is_over
// clears it.
int recorder_event_fd(const struct recorder *recorder);
// Whether the deadline has passed or the targets are gone. Call it at least ten times a second: it
// also reaps pmp's children, and names and closes the files that the targets have given up.
bool recorder_is_over(struct recorder *recorder);
bool recorder_targets_are_gone(const struct recorder *recorder);
int64_t recorder_elapsed_ns(const struct recorder *recorder);
struct progress recorder_progress(struct recorder *recorder);

// Cuts a chunk of everything since the last one, without disturbing the sampling.
void recorder_cut(struct recorder *recorder);

struct collected {
    uint64_t ticks;
    bool ends_period; // or the recording
};

// Moves the chunks that have been cut into the window, up to the first that ends a period.
struct collected recorder_collect(struct recorder *recorder);
// The last `span_ns` of the window, or WHOLE_WINDOW, as a new chunk with names. Naming starts child
// processes and may download debug files, so this can take long.
struct chunk *recorder_name_recent(struct recorder *recorder, int64_t span_ns);
// The same for another profile of the targets' stacks.
struct profile *recorder_name(struct recorder *recorder, const struct profile *unnamed);
// Empties the window, for the next period. After the last one it does recorder_close_files.
void recorder_forget(struct recorder *recorder);
// Closes all the targets' files. Call it after recorder_finish, when nothing more is to be named.
void recorder_close_files(struct recorder *recorder);

// The one that names the recording's frames, and knows its modules.
struct symbolizer *recorder_symbolizer(const struct recorder *recorder);
// These three need the recorder to be paused or finished; they give nothing if its sampler is
// stuck. The stack of a thread is in its last run.
void recorder_threads(const struct recorder *recorder, thread_view_list *threads);
const struct languages *recorder_languages(const struct recorder *recorder, pid_t pid);
// The module whose code or data lies at a run-time address, and the offset into it.
bool recorder_locate(struct recorder *recorder, pid_t pid, uint64_t addr, struct module_ref *module,
                     uint64_t *offset);
