// Clocks, and times as people type them.
#pragma once

#include "collapse/base/error.h"

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

// The clock's reading, or -1 if it has none.
static inline int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) < 0 ? -1 : now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_from_ns(int64_t ns)
{
    return ns < 0 ? (struct timespec){0} : (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

// Parses "1.5", "500ms", "2m" and the like. A bare number is seconds, unless `needs_unit`.
MUST_USE struct error *duration_parse(const char *text, bool needs_unit, int64_t *ns);

// One end of --time.
struct moment {
    int64_t ns;
    enum { FROM_START, FROM_MIDNIGHT, FROM_EPOCH } base; // the last two in UTC
};

// Parses a duration, "09:08:17.5" or "2026-12-25T09:08:17". The last two may end in "Z" or an
// offset such as "+02:00", which then replaces `offset_s`; otherwise that is the offset.
MUST_USE struct error *moment_parse(const char *text, long *offset_s, struct moment *moment);
// False only if it is sure not to. A range of times of day may cross midnight.
bool moment_may_follow(struct moment later, struct moment earlier);
// From the start of something that lasts so long. A time of day is on the day that suits that best.
int64_t moment_since(struct moment moment, int64_t start_unix_ns, int64_t duration_ns);

struct time_text {
    char text[40];
};

// "09:08:17", and "2026-12-25T09:08:17.250Z"; both in UTC.
struct time_text time_of_day(int64_t unix_ns);
struct time_text time_with_date(int64_t unix_ns);
