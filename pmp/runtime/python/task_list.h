// Finds the addresses of asyncio's tasks: in a weak set to 3.13, and later in rings.
#pragma once

#include "collapse/base/vec.h"
#include "pmp/runtime/python/threads.h"

// All zeros is a new one.
struct python_task_list {
    VEC(uint64_t) tasks;
    size_t most;
    uint64_t weak_set, modules_seen;
    uint64_t link_offset; // in a task
};

void python_task_list_deinit(struct python_task_list *list);
// Replaces `tasks`. Any of them may have been freed since. False if the list changed too much, or
// may have more than `most`.
bool python_task_list_read(struct python_task_list *list, const struct python_threads *threads,
                           struct python_heap *heap, size_t most);

static inline bool python_is_task(const struct python_heap *heap, uint64_t object)
{
    return python_is_a(heap, object, "_asyncio.Task");
}
