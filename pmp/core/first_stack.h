#pragma once

#include "pmp/core/core_file.h"

// The stack pointer with which the program started, or 0. A core does not record it, but it lies
// just below what the kernel put on the stack, such as the bytes at `random_addr`.
uint64_t core_find_initial_sp(const struct core_file *core, uint64_t random_addr);
