// Reads the tasks of one process, for a recording or for a dump.
#pragma once

#include "pmp/sample/program.h"

// Those of one runtime, during one reading.
struct task_source {
    const struct task_reader *reader;
    struct walk_subject subject;
    const struct language *language;
    struct unwinder *unwinder;
};

struct task_consumer {
    void (*visit)(void *context, const struct task_source *source, const struct task *task);
    void *context;
};

// What reading them needs. The first two members must be set.
struct task_tools {
    struct unwinder *unwinder;
    size_t max_depth;
    // Unless NULL, it is called after each visit of a listing.
    void (*attend)(struct task_tools *tools);
    struct int_map running_threads; // by inner tid
    struct peek memory;
};

// The program's maps and languages must be up to date. False if a list could not be read.
bool program_list_tasks(struct program *program, const struct target *target,
                        struct task_tools *tools, struct task_consumer consumer);
// Visits the task that a thread's stack is of, if that can be shown.
void program_identify_task(struct program *program, const struct target *target,
                           struct task_tools *tools, struct task_clue clue,
                           struct task_consumer consumer);

// These two are for use during a visit, and last until the next walk.
const struct stack *task_source_stack(const struct task_source *source, const struct task *task);
// The place that started it, as a stack of one frame; or NULL.
const struct stack *task_source_creator(const struct task_source *source, const struct task *task);
