// Reads the tasks of a process in the sampler's thread, once its threads have been looked at.
#pragma once

#include "pmp/sample/process.h"

// The stack walker's `follow_task`. It sets the `task` of the thread.
void task_tick_follow(struct thread_stack *stack, const struct stack *walked);

// Gives each task its sample of this tick.
void task_tick_record(struct sampled_process *process);
void task_tick_list(struct sampled_process *process, struct task_consumer consumer);
