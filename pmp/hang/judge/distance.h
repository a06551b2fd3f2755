// How far each group of threads is from its resting place, which is what ranks their waits.
//
// Threads that start in the same function are relatives. A thread's resting place is where its
// nearest relative waits that is far less deep, and the calls that it has made since their paths
// parted are unfinished work.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Sets each group's `distance`, `score` and `is_in_work`.
void groups_measure_distances(struct judgement *judgement);
