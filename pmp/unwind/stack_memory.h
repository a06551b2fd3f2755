// The memory that a walk reads: a copy of the stack and, where that is sound, the target itself.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum stack_beyond {
    BEYOND_NOTHING, // the thread has run on, so only the copy is true
    BEYOND_BLOCKED, // read more; the caller then confirms that the thread has not run
    BEYOND_HELD,    // the thread is in a ptrace stop: read through libunwind-ptrace
};

struct stack_memory {
    uint64_t copy_addr;
    const uint8_t *copy;
    size_t copy_size;
    enum stack_beyond beyond;
    pid_t tid;

    bool went_beyond; // whether or not that succeeded
    void *ptrace_info;
    uint64_t page_addr; // 0 while `page` is empty
    uint8_t page[4096];
};

void stack_memory_init(struct stack_memory *memory, pid_t tid, enum stack_beyond beyond);
void stack_memory_deinit(struct stack_memory *memory);

bool stack_memory_read(struct stack_memory *memory, uint64_t addr, uint64_t *word);
