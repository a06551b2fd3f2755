// A look: one thread on one tick. It makes the readings that thread_state.h asks for, and carries
// out what that decides.
#pragma once

#include "pmp/sample/idle_threads.h"
#include "pmp/sample/thread.h"

struct look_result look_at(struct sampled_thread *thread, bool may_be_queued);

// Carries out ACTION_TAKE_RUNNING.
void look_with_stop(struct sampled_thread *thread, struct user_mode_stop how);
// For a thread whose snapshot is still to come. If it has blocked, it did so within microseconds of
// its look and may not run again for long, so the ticks that wait take the stack of that wait.
void look_for_snapshot_in_wait(struct sampled_thread *thread);

// For a thread that was not stopped after all. If it was found waiting, it is read there instead.
void look_after_no_answer(struct sampled_thread *thread, bool is_refused);

// Whether it has had no CPU since its last look. For a resting thread, that is all that a look
// would find, and this touches far less memory.
bool look_is_needless(struct sampled_thread *thread);
// Another thread can rename one that sleeps, and a cgroup freeze it. This reads its stat, and
// returns whether it needs a look although it has not run.
bool look_is_outdated(struct sampled_thread *thread);
