// Finds the addresses of asyncio's tasks: in a weak set to 3.13, and later in rings.
#pragma once

#include "collapse/base/vec.h"
#include "pmp/runtime/python/threads.h"

// All zeros is a new one.
struct python_task_list {
    VEC(uint64_t) tasks;
    uint64_t weak_set, eager_set, current_by_loop, modules_seen;
    uint64_t link_offset; // in a task
};

void python_task_list_deinit(struct python_task_list *list);
// Replaces `tasks`. Any of them may have been freed since. False if the list changed too much.
bool python_task_list_read(struct python_task_list *list, const struct python_threads *threads,
                           struct python_heap *heap);
// Visits those that the event loops are running.
void python_task_list_each_current(struct python_task_list *list,
                                   const struct python_threads *threads, struct python_heap *heap,
                                   struct python_visitor visitor);

static inline bool python_is_task(const struct python_heap *heap, uint64_t object)
{
    return python_is_a(heap, object, "_asyncio.Task");
}
