// Finds what the reader needs in a Go program's file.
#pragma once

#include "pmp/runtime/go/table.h"
#include "pmp/runtime/go/threads.h"

// The runtime's functions at which a walk needs help.
enum go_function {
    GO_CALL_C,
    GO_CALL_FROM_C,
    GO_SYSTEM_STACK,
    GO_MORE_STACK,
    GO_SCHEDULE,
    GO_SIGNAL_HANDLER,
    GO_PREEMPT,
    GO_FAULT,
    GO_MONOTONIC_CLOCK,
    GO_WALL_CLOCK,
    GO_FUNCTION_COUNT
};

enum { LONGEST_GO_FUNCTION = 1024 };

// What the reader takes from the program's file.
struct go_program {
    struct address_range text;
    struct go_known_function {
        struct address_range code;
        int16_t frame_sizes[LONGEST_GO_FUNCTION]; // at each byte, if it were on its caller's stack
    } functions[GO_FUNCTION_COUNT];
    struct go_threads threads;
};

// The variables that the function of that name loads. Returns how many.
size_t go_program_variables(const struct runtime_module *module, const struct go_table *table,
                            const char *function, uint64_t addrs[MOST_GO_LISTS]);

// False if it is none that pmp can read.
bool go_program_read(const struct runtime_module *module, struct peek *memory,
                     struct go_program *program);
