// A call that changes a process's mappings, such as a large fork, holds a lock that pmp needs to
// read its memory. The sampler is then blocked, and the ticks that it would miss are just those on
// which a thread is in that call. This finds that thread, so that they can be taken afterwards.
#pragma once

#include "pmp/sample/thread.h"

// Whether it has happened lately. The process's running threads should then be asked first, and
// each for a snapshot of that very moment.
bool lockout_is_likely(const struct thread_group *group);

// Whether a thread with these registers is in a call that takes the lock.
bool lockout_may_come_of(struct thread_group *group, const struct registers *registers);

void lockout_note_runner(struct runners *runners, pid_t tid);
// Call it before a running thread is stopped. It must not be held through another's call, so if
// others run too, this waits for the lock first. True if it had to, since the look is then stale.
bool lockout_bars_stop(struct sampled_thread *thread);

// Call these just after a running thread has been asked, and with the registers that it answers
// with. The second returns whether it is in a call that has locked pmp out.
void lockout_note_ask(struct sampled_thread *thread, int64_t asked_ns,
                      struct proc_schedstat schedstat);
bool lockout_note_answer(struct sampled_thread *thread, const struct registers *registers);

// Until when the process has kept pmp out since its last tick; 0 if it has not.
int64_t lockout_end_ns(const struct thread_group *group);
// Whether the thread's last sample is true for all of that time, since it was in such a call, or
// was asked to stop before and has yet to. If so, this gives it a part for one such tick.
bool lockout_was_spent_in_call(struct sampled_thread *thread, enum running_part *part);
