// The memory that a walk reads: a copy of the stack and, where that is sound, the target itself.
#pragma once

#include "pmp/target/target.h"

struct stack_copy {
    uint64_t addr;
    struct bytes bytes;
};

struct stack_memory {
    struct stack_copy copy;
    bool went_beyond;     // the walk has asked for more than the copy, whether or not it got it
    uint64_t beyond_addr; // the last address that it asked for there

    bool is_held;
    const struct target *beyond_copy; // NULL if the thread has run on
    void *by_ptrace;
    uint64_t block_addr; // 0 while `block` is empty
    uint8_t block[4096]; // no page is smaller, so it is mapped whole or not at all
};

// For a thread that has run on, so that only the copy is true.
void stack_memory_init(struct stack_memory *memory, struct stack_copy copy);
// For a blocked thread. If the walk goes beyond the copy, confirm that the thread has not run.
void stack_memory_init_blocked(struct stack_memory *memory, struct stack_copy copy,
                               const struct target *target);
// For a thread in a ptrace stop.
void stack_memory_init_held(struct stack_memory *memory, struct stack_copy copy,
                            const struct target *target);
// The same with no copy: each word is read through libunwind-ptrace.
void stack_memory_init_ptrace(struct stack_memory *memory, pid_t tid);
void stack_memory_deinit(struct stack_memory *memory);

// Whether its thread is held or blocked.
static inline bool stack_memory_is_still(const struct stack_memory *memory)
{
    return memory->is_held || memory->beyond_copy;
}

bool stack_memory_read(struct stack_memory *memory, uint64_t addr, uint64_t *word);
