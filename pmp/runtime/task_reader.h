// Reads the tasks that a runtime schedules, such as goroutines, while the process runs on.
//
// As a frame reader does, it only reads, and bounds all that it follows.
#pragma once

#include "collapse/base/hash.h"
#include "collapse/profile/profile.h"
#include "pmp/runtime/frame_reader.h"

enum task_stack {
    TASK_STACK_WHOLE,
    TASK_STACK_TOO_DEEP,
    TASK_STACK_DEAD_END,
    TASK_STACK_ON_THREAD, // it runs, so only its thread's registers lead to its stack
    TASK_STACK_TORN,      // it changed during each reading
    TASK_STACK_COUNT,
};

// What the wait of a task says about it, from the least suspect to the most.
enum task_wait {
    TASK_WAIT_NONE,
    TASK_WAIT_REST,    // for time, input or work
    TASK_WAIT_PEER,    // for another task to do something
    TASK_WAIT_LOCK,    // for one to let go
    TASK_WAIT_FOREVER, // for what cannot happen
};

// Its texts and places last until the visit returns.
struct task {
    uint64_t id;
    const char *name;
    bool is_housekeeping; // the runtime has started it for itself
    enum thread_state state;
    enum running_part part;
    const char *reason; // the runtime's own word for its state
    enum task_wait wait;
    const char *aim;     // "to receive from a channel"; or NULL
    uint64_t awaited_id; // of the task whose end it waits for; or 0
    int64_t mailbox;     // how many messages wait for it; -1 if it has none
    uint64_t creator;    // an address in the code that started it; or 0
    // If it is in a call that its runtime cannot see into: the inner id of the thread that makes
    // it.
    pid_t calling_tid;

    enum task_stack stack;
    // Innermost first. They are addresses in native code, unless the reader has `name_places`.
    const uint64_t *places;
    size_t depth;
    uint64_t stack_key; // the same for equal stacks of one process, and not 0
};

// For a reader whose places mean the same for as long as `generation` is.
static inline uint64_t task_stack_key(const struct task *task, uint64_t generation)
{
    uint64_t places = task->depth ? hash_bytes(task->places, task->depth * sizeof(uint64_t)) : 0;
    return hash_u64(places + hash_u64(generation * TASK_STACK_COUNT + task->stack)) | 1;
}

struct task_visitor {
    void (*visit)(void *context, const struct task *task);
    void *context;
    size_t max_depth;
};

struct task_reader {
    const char *singular, *plural; // "goroutine", "goroutines"
    // `frames` is the state of the runtime's frame reader, and outlives the result. NULL as there.
    void *(*open)(void *frames, const struct runtime_module *module, struct peek *memory,
                  struct text *trouble);
    void (*close)(void *state);

    // False if the list could not be read to its end.
    bool (*list)(void *state, struct peek *memory, struct task_visitor visitor);
    // During a visit: adds the frames of the task's places. False if a check fails.
    bool (*name_places)(void *state, const struct task *task, struct language_walk *walk);
    // For a thread's stack that has just been walked: visits the task that it ran, if that can be
    // shown. Only its id and its name are set.
    void (*identify)(void *state, struct peek *memory, struct task_clue clue,
                     struct task_visitor visitor);
};
