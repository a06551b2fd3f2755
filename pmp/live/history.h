// The last minute of a recording, in slices. Older ones are forgotten, which bounds its memory.
#pragma once

#include "pmp/sample/harvest.h"

enum { HISTORY_SECONDS = 60 };

struct slice {
    struct profile *profile;
    int64_t start_ns, end_ns;
};

// All zeros is an empty one.
struct history {
    int64_t start_unix_ns; // of the recording
    bool has_exited;       // its processes are gone
    VEC(struct slice) slices;
};

// Takes over `named`, which is the harvest's profile with names. It must have times.
void history_add(struct history *history, const struct harvest *harvest, struct profile *named);
// The slices of about the last `seconds`, and at least the newest, as one profile with their
// accounts. Its times count from its own start.
struct profile *history_recent(const struct history *history, int seconds);
void history_deinit(struct history *history);
