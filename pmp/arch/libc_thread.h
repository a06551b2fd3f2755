// libc's record of a thread, which a pthread_t points at. Its layout differs between CPUs.
//
// Each function gives false if it finds no such record. `inner_tid` is the thread's id in its own
// pid namespace, or 0 once it has exited.
#pragma once

#include "pmp/arch/code.h"

#include <sys/types.h>

// In words from the start of musl's, as of 1.2.2. It starts with its own address.
struct musl_places {
    unsigned previous, next, tid;
};

// Each CPU gives this and glibc_thread_at.
extern const struct libc_thread_layout {
    struct {
        uint64_t alignment, size, tid; // in bytes; no release's is larger
    } glibc;
    struct musl_places musl;
    bool ends_at_thread_pointer; // or else it starts there
} libc_thread_layout;

bool glibc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid);
// The same in glibc or musl.
bool libc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid);

// That of the thread whose thread pointer this is.
bool libc_thread_of_pointer(struct code_reader memory, uint64_t thread_pointer, pid_t *inner_tid);

// The record that holds the futex on which pthread_join waits.
bool glibc_thread_joined_at(struct code_reader memory, uint64_t futex_addr, pid_t *inner_tid);
