// Lists asyncio's tasks, each with the chain of coroutines that it is suspended in.
#pragma once

#include "pmp/runtime/python/frames.h"
#include "pmp/runtime/task_reader.h"

extern const struct task_reader python_task_reader;

struct python_tasks;

// For a thread's stack that has been named: where the task that it runs starts, if it runs one.
struct task_clue python_tasks_find_clue(struct python_tasks *all, struct peek *memory,
                                        const struct python_stack *stack);
