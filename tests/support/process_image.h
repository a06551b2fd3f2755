// As much of a process as the walks of its stacks read. imager.c writes it, in this order: the
// head, the text of its maps with a NUL, the threads, and pages to the end.
#pragma once

#include "pmp/unwind/unwinder.h"

#include <signal.h>

enum { IMAGE_PAGE_SIZE = 4096, IMAGE_MAX_DEPTH = 300 };

struct image_head {
    struct program_start start;
    size_t maps_size, thread_count;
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
    struct address_space space;
    struct languages languages;
    struct unwinder *unwinder;
    VEC(struct image_thread) threads;
};

static inline void still_process_init(struct still_process *process, const struct target *target)
{
    process->target = target;
    process->unwinder = unwinder_create((struct debug_search){.root_fd = -1}, IMAGE_MAX_DEPTH);
    address_space_init(&process->space, object_store_create(100, NULL), IMAGE_PAGE_SIZE);
    address_space_update(&process->space, target, SPACE_OTHER_PROGRAM);
}

static inline void count_name(void *total, pid_t inner_tid, const char *name)
{
    (void)inner_tid;
    *(size_t *)total += strlen(name);
}

// Reads all that pmp can read of its languages. False if no reader has found anything.
static inline bool still_process_walk(struct still_process *process)
{
    size_t total = 0;
    languages_update(&process->languages, &process->space, process->target, NULL);
    languages_list_thread_names(&process->languages, process->target,
                                (struct thread_name_visitor){count_name, &total});
    vec_each(thread, &process->threads) {
        struct stack_memory memory;
        stack_memory_init_blocked(&memory, (struct stack_copy){0}, process->target);
        struct walk_subject subject = {process->target, &process->space, &process->languages,
                                       thread->tid};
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
    return total;
}
