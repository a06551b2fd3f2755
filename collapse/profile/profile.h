// The one model of a profile, whoever made it.
//
// Its tables are interned: equal values have one id, and id 0 means none.
// A stack is a (parent, frame) node, and a parent's id is below its children's. Each thread holds
// runs of equal samples. Every string is clean UTF-8 without control codes (see text.h).
// Read the tables directly, and change them through the functions here.
#pragma once

#include "collapse/base/intern.h"

typedef uint32_t module_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t awaited_id;
typedef uint32_t thread_id; // an index into `threads`, from 0

// Exact for every 64-bit count, and able to hold the fractions that some tools write.
typedef long double weight_t __attribute__((aligned(8)));

struct module {
    string_id name; // "libc.so.6"
    string_id path;
    string_id build_id; // lower-case hex
    uint32_t handle;    // while recording, which of the files held open this is; otherwise 0
};

enum frame_kind {
    FRAME_CODE,    // a function with a name
    FRAME_UNNAMED, // an address that may yet get one; meanwhile `name` is like "libc.so.6+0x1230"
    FRAME_LABEL,   // not code: [truncated], [hidden], or a label that --show added
    FRAME_SYSCALL, // `name` is like "[futex]"
    FRAME_KERNEL,  // `name` is like "do_futex_[k]"
};

#define FRAME_NAME_TRUNCATED "[truncated]"
// It follows that one where only a stop could have given the stack.
#define FRAME_NAME_NOT_STOPPED "[not stopped]"
// The leaf that --show wait gives to PART_QUEUED.
#define FRAME_NAME_QUEUED "[queued]"
// What --show holder puts between a wait and its holder's stack.
#define FRAME_NAME_HELD_BY "[held by]"

struct frame {
    // From the module's lowest load address; for a caller, inside its call instruction.
    // Meaningful only with `has_address`.
    uint64_t address;
    string_id name;
    string_id file;
    uint32_t line;
    module_id module;
    uint32_t inline_depth; // 0 for a real function, 1 for a call inlined into it, and so on
    uint8_t kind;          // enum frame_kind
    bool has_address;
    // These follow from the rest, so they are no part of what tells frames apart, and may be set in
    // place at any time.
    bool is_plumbing;     // it belongs to libc, or to the code in which a language's runtime waits
    bool is_language : 1; // it is a language's own, among native ones
    bool is_host : 1;     // it is native code of a language's runtime
};

struct stack_node {
    stack_id parent;
    frame_id frame;
};

enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING, // on a CPU or waiting for one
    STATE_SLEEPING,
    STATE_DISK, // uninterruptible
    STATE_STOPPED,
    STATE_COUNT,
};

// The two parts of STATE_RUNNING.
enum running_part {
    PART_UNKNOWN, // also for every other state
    PART_CPU,     // on a CPU
    PART_QUEUED,  // waiting for one
    PART_COUNT,
};

// Whether a wait can be a thread's rest, or is trouble. Saved profiles hold these numbers.
enum awaited_kind {
    AWAITS_UNCHECKED, // only while recording: the stack's names have yet to say what it is
    AWAITS_OTHER,
    AWAITS_LOCK,
    AWAITS_EVENTS, // from any of several sources, as an event loop does
    AWAITS_INPUT,  // from one: a condition, a socket, a pipe
    AWAITS_TIME,
    AWAITS_THAW, // its cgroup is frozen
    AWAITED_KIND_COUNT,
};

// What a waiting thread waits for, and who can end that. It is hashed and compared as bytes.
struct awaited {
    uint64_t address; // of a lock, where that is known
    // Only while recording: where the lock lies, if that is in a module's variables.
    uint64_t module_offset;
    module_id module;
    string_id noun;   // "mutex"
    string_id object; // "table_lock", a path, or 0
    // The first is 0 if no holder is known, and the second if that is a whole process.
    int32_t holder_pid, holder_tid;
    string_id holder_name; // of one that may have no samples
    stack_id holder_stack; // at the same tick; 0 until profile_join_holders
    uint8_t kind;          // enum awaited_kind
    bool is_inferred;      // the lock does not record its holder
};

// Samples of one thread that are equal but for their time.
struct run {
    weight_t weight; // in the profile's unit
    // From the profile's start, when it has times. The n samples of a run fall at
    // start_ns + i * (end_ns - start_ns) / n, so one sample lasts one interval.
    int64_t start_ns;
    int64_t end_ns;
    int64_t cpu_ns; // CPU time used over the run, when the profile has it
    stack_id stack;
    // A separate stack for what lies beyond `stack` in a waiting thread: a FRAME_SYSCALL, then any
    // FRAME_KERNELs. It is kept apart so that --show can add it later.
    stack_id wait;
    enum thread_state state;
    enum running_part part;
    awaited_id awaited;
    string_id command; // its process's command line
    uint32_t wakes;    // on how many of its ticks the thread had used a CPU since the tick before
};

// What gave a thread's samples.
enum thread_kind {
    THREAD_OF_KERNEL, // what the kernel schedules
    THREAD_IS_TASK,   // what a runtime does, such as a goroutine; its id is the runtime's
};

// JSON holds no larger one exactly.
#define LARGEST_TASK_ID (INT64_C(1) << 53)

// 0 where unknown. After an exec or a rename, a thread goes on as another one with the same ids.
// It has no padding, since it is hashed and compared as bytes.
struct thread_key {
    int64_t tid;
    int32_t pid;
    enum thread_kind kind;
    string_id process_name;
    string_id name;
};

// The same across a rename. Tasks of different processes can have the same id.
static inline uint64_t thread_identity(struct thread_key key)
{
    return hash_u64(key.tid) + (key.kind == THREAD_IS_TASK ? key.pid : 0);
}

static inline const char *thread_id_noun(struct thread_key key)
{
    return key.kind == THREAD_IS_TASK ? "id" : "tid";
}

struct thread {
    struct thread_key key;
    int32_t parent;   // of its process, when that was first seen; or 0
    bool keeps_house; // a runtime has started it for itself; as a frame's marks, it is not saved
    // With times: in order of time. Without: no two are equal.
    VEC(struct run) runs;
    struct hash_index run_index;
};

struct profile_info {
    string_id unit;    // "samples", "nanoseconds", "bytes", ...
    string_id command; // what was profiled, for titles
    // The files that it was read from, for a title if it has no command. It is not among the
    // strings, since those are saved.
    char source[288];
    int64_t start_unix_ns;
    int64_t duration_ns;
    int64_t interval_ns;
    // Set these before adding runs.
    bool has_times;
    bool has_states;
    bool has_parts; // of STATE_RUNNING; even so, some running samples may have none
    bool has_cpu;
    bool has_waits;
    bool has_holders; // and the runs' wakes
    int64_t over_ns;  // the shortest stall, if that was chosen for it; or 0
    // The accounts of a pmp recording; `ticks` is 0 in other profiles.
    uint64_t ticks;
    uint64_t missed_ticks;
    uint64_t lost;
    weight_t filtered;
};

struct profile {
    struct profile_info info;
    struct strings strings;
    VEC(struct module) modules; // row 0 of these four is all zeros
    VEC(struct frame) frames;
    VEC(struct stack_node) stacks;
    VEC(struct awaited) awaited;
    VEC(struct thread) threads;
    struct hash_index module_index, frame_index, stack_index, awaited_index, thread_index;
};

// An empty profile whose unit is "samples".
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_CLEANUP(struct profile, profile_destroy)

// These clean the text first. NULL is the empty string.
string_id profile_string(struct profile *profile, const char *text);
string_id profile_string_n(struct profile *profile, const char *text, size_t len);

static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return strings_text(&profile->strings, id);
}

// It may be empty.
static inline const char *profile_title(const struct profile *profile)
{
    return profile->info.command ? profile_text(profile, profile->info.command)
                                 : profile->info.source;
}

module_id profile_module(struct profile *profile, struct module module);
frame_id profile_frame(struct profile *profile, struct frame frame);
// A frame that has only a name.
frame_id profile_named_frame(struct profile *profile, enum frame_kind kind, const char *name);
// The stack in which `parent` called `frame`.
stack_id profile_stack(struct profile *profile, stack_id parent, frame_id frame);
awaited_id profile_awaited(struct profile *profile, struct awaited awaited);
thread_id profile_thread(struct profile *profile, struct thread_key key);

// Adds samples. With times, a run joins an equal one that ends where it starts; without, it joins
// any equal one. Runs of no weight are dropped.
void profile_add_run(struct profile *profile, thread_id thread, struct run run);
// Puts each thread's runs in order of time, for a producer that could not add them so.
void profile_sort_runs(struct profile *profile);

static inline const struct frame *profile_leaf(const struct profile *profile, stack_id stack)
{
    return &profile->frames.data[profile->stacks.data[stack].frame];
}

static inline stack_id profile_parent(const struct profile *profile, stack_id stack)
{
    return profile->stacks.data[stack].parent;
}

static inline const struct awaited *run_awaited(const struct profile *profile,
                                                const struct run *run)
{
    return &profile->awaited.data[run->awaited];
}

// "mutex table_lock". The caller frees it.
char *awaited_name(const struct profile *profile, const struct awaited *awaited);

// The part of a run that lies in from <= time < to. It may have no weight.
struct run run_slice(struct run run, int64_t from_ns, int64_t to_ns, bool whole_samples);

typedef VEC(frame_id) frame_list;
// Replaces the content of `frames` with the stack's frames, root first.
void profile_stack_frames(const struct profile *profile, stack_id stack, frame_list *frames);

weight_t profile_total(const struct profile *profile);
// The weight of the samples in that state and part.
weight_t profile_weigh_part(const struct profile *profile, enum thread_state state,
                            enum running_part part);
// Whether it has parts, or has no sample that could have one. Most formats say nothing of parts in
// a period in which no thread ran.
bool profile_tells_parts(const struct profile *profile);
// Whether weights count samples, rather than measure time, bytes or events.
bool profile_counts_samples(const struct profile *profile);

// Whether its samples are of tasks; and "task" if so, or else "thread".
bool profile_has_tasks(const struct profile *profile);
const char *profile_thread_noun(const struct profile *profile);

// "running", "sleeping", "disk", "stopped" or "unknown".
const char *thread_state_name(enum thread_state state);
// "cpu", "queued" or "unknown".
const char *running_part_name(enum running_part part);
