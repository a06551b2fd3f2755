// The sampler's part in letting go of files: it sees to it that no process's maps name an object
// that the process has given up, and retires the objects that have to go.
#pragma once

#include "pmp/sample/process.h"

// Set the first three members, and leave the rest zero.
struct file_sweep {
    struct object_store *store;
    struct unwinder *unwinder;
    struct stack_walker *walker;

    int64_t last_ns;
    size_t next_process;
    bool has_retired; // the owner clears it
};

// When the sampler must wake for the next sweep, if it has not come by sooner.
int64_t file_sweep_deadline_ns(const struct file_sweep *sweep);

// Sweeps if it is time. With `is_busy`, that is only at the deadline.
void file_sweep_run(struct file_sweep *sweep, struct sampled_process *const *processes,
                    size_t count, bool is_busy);
// Retires every object.
void file_sweep_all(struct file_sweep *sweep, struct sampled_process *const *processes,
                    size_t count);
