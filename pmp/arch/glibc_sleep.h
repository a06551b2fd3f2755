// Recognises, by its machine code, the loop in which glibc puts a thread to sleep for good:
//
//     for (;;)
//         futex_wait(&(int){0}, 0, 0, NULL, private);
#pragma once

#include "pmp/arch/code.h"

// `sp` is that of a thread that waits on the futex, and `link` its link register or 0.
bool glibc_sleeps_for_good(struct code_reader memory, uint64_t sp, uint64_t futex_addr,
                           uint64_t link);
