// When ticks are due: one in each interval, at a random offset. Their number is then exact, and
// periodic work in the target cannot fall into step with them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ticker {
    int64_t interval_ns;
    uint64_t index; // of the next tick
    int64_t due_ns; // from the start
    uint64_t seed;
};

void ticker_init(struct ticker *ticker, int64_t interval_ns, bool first_at_once);
void ticker_advance(struct ticker *ticker);
