// SBCL's records of its threads. Their slots differ between versions, and are found by what they
// hold.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/sbcl/objects.h"

// Set `list_addr`, and zero the rest.
struct lisp_threads {
    uint64_t list_addr;    // of the variable that points to the first
    struct int_map by_tid; // where each record was when the list was last read
};

void lisp_threads_deinit(struct lisp_threads *threads);
// The frame that a thread has put on Lisp's stack to call C, or 0 if it is in no such call.
uint64_t lisp_threads_find_exit(struct lisp_threads *threads, struct peek *memory, pid_t inner_tid);
