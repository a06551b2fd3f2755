// Finds what the holder of a lock was doing while another thread waited for it.
#pragma once

#include "collapse/profile/profile.h"

// Set `profile`, which needs times, and leave the rest zero.
struct holder_index {
    const struct profile *profile;
    struct int_map row_by_id;
    VEC(struct holder_row) rows;
};

void holder_index_deinit(struct holder_index *index);

// A part of a waiter's run, and the holder's sample on those ticks.
struct held_part {
    struct run waiting;
    const struct thread *holder; // NULL if it has no sample then; as is the next
    const struct run *holding;
    bool is_refuted; // that sample waits for the same lock, so the lock has just changed hands
};

// Shows the parts of a run that has a holder, in order.
void holder_index_split(struct holder_index *index, const struct run *waiting,
                        void (*visit)(void *context, const struct held_part *part), void *context);
// What to call the holder of that wait.
const char *holder_index_name(struct holder_index *index, const struct awaited *awaited);

// A copy in which each wait with a holder has its `holder_stack`. A holder with no sample gets a
// label in its place, such as "backup (pid 812)". NULL if there is no such wait, or no times.
struct profile *profile_join_holders(const struct profile *profile, bool keeps_times);
