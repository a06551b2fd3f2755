// Sampling a new process equally late in each tick. The first look at it comes late, after pmp has
// found it and read its maps. If the next came early, the difference would be counted twice, which
// matters to a process that lives for only a few ticks.
#pragma once

#include "pmp/sample/thread.h"

// Call it when a look that found a new program has got as far as taking the sample.
void lag_note_first_look(const struct sampled_thread *thread);
// How long after the start of this tick the process is to be looked at.
int64_t lag_of(const struct thread_group *group);
// Call it before waiting for that. If the process has executed a program since its last look, this
// does the slow work now, which would otherwise make the look later than the last.
void lag_prepare_look(struct thread_group *group);
