// Finds a thread's states, one for each interpreter that it is running in, and threads' names.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/python/objects.h"

enum { MOST_STATES = 4 };

struct python_states {
    uint64_t addrs[MOST_STATES];
    size_t count;
};

// Set the first member, and leave the rest zero.
struct python_threads {
    uint64_t runtime_addr;
    struct int_map state_by_tid, id_by_tid, searched_ns_by_tid;
    uint64_t threading, modules_seen; // the module; and how many there were while it was missing
};

void python_threads_deinit(struct python_threads *threads);

// Python's id of a thread is its pthread_t. Both give 0 for no thread.
pid_t python_tid_of_id(const struct python_heap *heap, uint64_t id);
pid_t python_tid_of_state(const struct python_heap *heap, uint64_t state);
uint64_t python_main_interpreter(const struct python_threads *threads,
                                 const struct python_heap *heap);

struct python_visitor {
    void (*visit)(void *context, uint64_t addr);
    void *context;
};

void python_each_interpreter(const struct python_threads *threads, const struct python_heap *heap,
                             struct python_visitor visitor);
void python_each_state(const struct python_threads *threads, const struct python_heap *heap,
                       struct python_visitor visitor);

// Those that have frames. Unless `is_expected`, a search that has just failed is not made again.
struct python_states python_threads_find(struct python_threads *threads, struct python_heap *heap,
                                         pid_t inner_tid, bool is_expected);
// Makes the next call search for it.
void python_threads_doubt(struct python_threads *threads, pid_t inner_tid);

// As the module `threading` has them, in the main interpreter.
void python_threads_list_names(struct python_threads *threads, struct python_heap *heap,
                               struct thread_name_visitor visitor);
