// The runtimes in one process whose frames pmp can read, each with what its reader knows.
#pragma once

#include "collapse/base/notes.h"
#include "pmp/object/address_space.h"
#include "pmp/runtime/runtime.h"

struct language {
    const struct runtime *runtime;
    uint32_t handle; // of its object
    uint64_t bias;
    void *state;      // NULL while it cannot be read
    int64_t retry_ns; // when to try again; 0 for never
    int64_t first_try_ns;
    void *tasks; // of its task reader, once that has been wanted and has opened
    int64_t tasks_retry_ns;
};

// All zeros is none.
struct languages {
    VEC(struct language) found;
    int64_t maps_read_ns, program_seen_ns; // of the address space, when they were looked for
};

void languages_deinit(struct languages *languages);
// Call it before a stack is read. It takes time only if the maps have been read since the last
// call. A runtime that cannot be read gets a note.
void languages_update(struct languages *languages, struct address_space *space,
                      const struct target *target, struct notes *notes);

// Call it after that, before tasks are read. One whose tasks cannot be read gets a note.
void languages_open_tasks(struct languages *languages, struct address_space *space,
                          const struct target *target, struct notes *notes);

// These go by the runtimes that can be read.
bool languages_are_any(const struct languages *languages);
bool languages_need_stillness(const struct languages *languages);
bool languages_have_tasks(const struct languages *languages);
bool languages_explain_locks(const struct languages *languages);
bool languages_name_threads(const struct languages *languages);
void languages_list_thread_names(const struct languages *languages, const struct target *target,
                                 struct thread_name_visitor visitor);
// Sets `runtime` too, if there is a lock. `memory` has been started.
struct language_lock languages_explain_lock(const struct languages *languages, struct peek *memory,
                                            struct lock_question question,
                                            const struct runtime **runtime);
