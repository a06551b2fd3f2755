// Decides whether a held thread's stack is walked during the hold, which is slower than a copy.
//
// That starts when a copy has not been enough, and lasts until it has been needless many times in a
// row. Each copy that fails costs a sample its callers, and so doubles how many.
#pragma once

#include <stdbool.h>

// All zeros is a thread whose stack is copied.
struct live_walks {
    unsigned left, patience;
};

static inline void live_walks_note_short_copy(struct live_walks *walks)
{
    enum { FIRST_PATIENCE = 32, MOST_PATIENCE = 1 << 20 };
    walks->patience = walks->patience << (walks->patience < MOST_PATIENCE) ?: FIRST_PATIENCE;
    walks->left = walks->patience;
}

static inline void live_walks_note_walk(struct live_walks *walks, bool went_beyond_copy)
{
    if (walks->left)
        walks->left = went_beyond_copy ? walks->patience : walks->left - 1;
}
