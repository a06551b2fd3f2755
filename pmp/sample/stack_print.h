// Digests of a waiting thread's stack. Where the kernel counts no switches, as under gVisor, they
// are the only sign of whether it has left its wait.
#pragma once

#include "pmp/target/target.h"

struct stack_print {
    uint64_t below;  // just under the stack pointer, where only the thread itself writes
    uint64_t in_use; // from there to the top, where other threads may write too; 0 if unknown
};

// `top` is 0 if unknown.
struct stack_print stack_print_read(const struct target *target, uint64_t sp, uint64_t top);
