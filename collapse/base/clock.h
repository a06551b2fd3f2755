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
