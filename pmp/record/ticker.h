// When ticks are due: one in each interval, at a random offset. Their number is then exact, and
// periodic work in the target cannot fall into step with them.
//
// A tick that is due while the sampler is still busy comes late, and only one that is early in its
// interval can be. Work with the same period would be seen too little there. So ticks keep a gap.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ticker {
    int64_t interval_ns;
    uint64_t index; // of the next tick
    int64_t due_ns; // from the start
    int64_t gap_ns; // the least between two; half an interval at most
    uint64_t seed;
};

void ticker_init(struct ticker *ticker, int64_t interval_ns, bool first_at_once);
void ticker_advance(struct ticker *ticker);
// After a tick's start, the sampler could not take another for that long.
void ticker_note_busy(struct ticker *ticker, int64_t busy_ns);
