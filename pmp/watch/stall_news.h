// Decides which of the stalls in the last seconds are news. It has no effects, and reads no clock.
//
// A stall is told once, a second after its end: by then the samples show whether it was unusual.
// One that goes on is told while it does, and again when it ends.
#pragma once

#include "collapse/analysis/stalls.h"

struct told_stall {
    enum stall_kind kind;
    int32_t pid;
    int64_t tid; // of one of its threads
    int64_t start_ns, end_ns;
    bool lasts;
};

// All zeros has told nothing. Times count from the start of the recording.
struct stall_news {
    VEC(struct told_stall) told;
    int64_t seen_until_ns;
};

void stall_news_deinit(struct stall_news *news);

// Keeps only those to tell now, and moves a start back to where it was first seen. The stalls were
// found in a profile from `origin_ns` to `now_ns`. After the last, there is no more to wait for.
void stall_news_choose(struct stall_news *news, stall_list *stalls, int64_t origin_ns,
                       int64_t now_ns, bool is_last);
// The start of the oldest that was told and still lasts, unless that is before `earliest_ns`; or
// `now_ns`.
int64_t stall_news_oldest_ns(const struct stall_news *news, int64_t earliest_ns, int64_t now_ns);
