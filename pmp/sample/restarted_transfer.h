// Gives a transfer that a stop has started over the time to finish, where nothing shows when it
// has. These functions have no effects.
//
// A thread that got through a share of its call since the last stop needs no longer for the whole
// than that share implies. It may need far less, having finished many calls meanwhile, so the
// lowest such estimate counts. That is let rise a little at each stop, in case the call has slowed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros is a thread that has had none.
struct restarted_transfer {
    uint64_t size;
    int64_t at_ns, takes_ns;
};

// A stop found it `done` bytes into a call for `size`.
void restarted_transfer_note_stop(struct restarted_transfer *transfer, uint64_t done, uint64_t size,
                                  int64_t now_ns);
bool restarted_transfer_spares(const struct restarted_transfer *transfer, int64_t now_ns);
