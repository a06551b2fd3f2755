// As much of a process as the walks of its stacks read. imager.c writes it, in this order: the
// head, the text of its maps with a NUL, the threads, and pages to the end.
#pragma once

#include "pmp/sample/program_tasks.h"

#include <signal.h>

enum { IMAGE_PAGE_SIZE = 4096, IMAGE_MAX_DEPTH = 300 };

struct image_head {
    struct program_start start;
    size_t maps_size, thread_count;
    bool has_waits;
};

struct image_thread {
    struct registers registers;
    pid_t tid;
};

struct image_page {
    uint64_t addr;
    uint8_t content[IMAGE_PAGE_SIZE];
};

// A process whose threads are all still.
struct still_process {
    const struct target *target;
    struct program program;
    struct unwinder *unwinder;
    VEC(struct image_thread) threads;
    bool has_waits; // its tasks and locks are read too
};

static inline void still_process_init(struct still_process *process, const struct target *target)
{
    process->target = target;
    process->unwinder = unwinder_create((struct debug_search){.root_fd = -1}, IMAGE_MAX_DEPTH);
    address_space_init(&process->program.space, object_store_create(100, NULL), IMAGE_PAGE_SIZE);
    address_space_update(&process->program.space, target, SPACE_OTHER_PROGRAM);
}

static inline void count_name(void *total, pid_t inner_tid, const char *name)
{
    (void)inner_tid;
    *(size_t *)total += strlen(name);
}

static inline void count_task(void *total, const struct task_source *source,
                              const struct task *task)
{
    const struct stack *stack = task_source_stack(source, task);
    if (stack->frames.len > IMAGE_MAX_DEPTH)
        abort();
    *(size_t *)total += strlen(task->name) + strlen(task->reason) + stack->frames.len;
}

static inline size_t still_process_read_waits(struct still_process *process)
{
    enum { FIRST_ARGUMENT = 5 }; // as `struct registers` numbers it
    struct program *program = &process->program;
    struct task_tools tools = {process->unwinder, .max_depth = IMAGE_MAX_DEPTH};
    size_t total = 0;
    languages_open_tasks(&program->languages, &program->space, process->target, NULL);
    program_list_tasks(program, process->target, &tools,
                       (struct task_consumer){count_task, &total});
    static uint64_t reading;
    reading++;
    vec_each(thread, &process->threads) {
        const uint64_t *value = thread->registers.value;
        struct lock_question question = {thread->tid, value[FIRST_ARGUMENT], value[REGISTER_SP],
                                         .reading = reading};
        const struct runtime *runtime;
        peek_start(&tools.memory, process->target);
        struct language_lock lock =
            languages_explain_lock(&program->languages, &tools.memory, question, &runtime);
        total += lock.inner_owner != 0;
        question.is_quick = true;
        question.known_addr = lock.addr;
        question.likely_owner = lock.inner_owner;
        languages_explain_lock(&program->languages, &tools.memory, question, &runtime);
    }
    peek_deinit(&tools.memory);
    return total;
}

// Reads all that pmp can read of its languages. False if no reader has found anything.
static inline bool still_process_walk(struct still_process *process)
{
    size_t total = 0;
    languages_update(&process->program.languages, &process->program.space, process->target, NULL);
    languages_list_thread_names(&process->program.languages, process->target,
                                (struct thread_name_visitor){count_name, &total});
    vec_each(thread, &process->threads) {
        struct stack_memory memory;
        stack_memory_init_blocked(&memory, (struct stack_copy){0}, process->target);
        struct walk_subject subject = {process->target, &process->program.space,
                                       &process->program.languages, thread->tid};
        const struct stack *stack =
            unwinder_walk(process->unwinder, subject, &thread->registers, &memory);
        if (stack->frames.len > IMAGE_MAX_DEPTH)
            abort();
        // Go's reader names nothing, since Go's files do that.
        total += stack->expected_signal == SIGURG;
        vec_each(frame, &stack->frames)
            if (frame->named)
                total += strlen(frame->named->function) + strlen(frame->named->file ?: "");
    }
    return process->has_waits ? still_process_read_waits(process) : total;
}
