// Adds to a snapshot what only the recorder has: the samples, and the names of code and data.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/record/recorder.h"

// Takes the recorder's profile, and gives each thread of `views` its watch and its stack. Then it
// identifies each futex that is waited on, and names those that lie in global variables.
void recording_add(struct snapshot *snapshot, struct recorder *recorder,
                   const thread_view_list *views);
