// Leads a walk from one of Go's stacks to another: a goroutine's, the thread's own and the one for
// signals. The frames themselves are native ones, which table.h describes.
#pragma once

#include "pmp/runtime/go/threads.h"

extern const struct frame_reader go_frame_reader;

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

// As the reader's `open`.
void *go_open(const struct go_program *program);
