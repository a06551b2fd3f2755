// Reads one asyncio task: the chain of coroutines that it is suspended in, and what it waits for.
#pragma once

#include "pmp/runtime/python/frames.h"
#include "pmp/runtime/python/task_list.h"

enum progress { TASK_ENDED, TASK_SUSPENDED, TASK_EXECUTING };

// One reading of a task. Its frames are outermost first.
struct chain {
    enum progress progress;
    bool is_cut;
    uint64_t waiter, name;
    size_t first, count;
};

typedef VEC(struct python_frame) frame_rows;

struct current_task {
    uint64_t addr, frame;
};

struct python_chains {
    const struct python_threads *threads;
    struct python_heap heap;
    struct python_task_list list;
    size_t max_depth;
    uint64_t coroutine_offset; // in a task that is written in C
    VEC(struct current_task) current;
};

void python_chains_deinit(struct python_chains *chains);

// Adds its frames to `frames`.
struct chain python_chain_read(struct python_chains *chains, uint64_t task, frame_rows *frames);
// The object that is its name.
uint64_t python_chains_name_of(struct python_chains *chains, uint64_t task);

// The first finds the tasks that the event loops are running. The second gives the one of those
// whose own coroutine has that frame, or 0.
void python_chains_find_current(struct python_chains *chains);
uint64_t python_chains_task_at(const struct python_chains *chains, uint64_t frame);
