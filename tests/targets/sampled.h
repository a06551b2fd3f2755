// For programs that pmp starts, and that must last until it has sampled them.
#pragma once

#include "tests/targets/target.h"

#include <glob.h>

// A number from a status file; or -1, also if the thread has not got that name.
static long status_field(const char *path, const char *name, const char *field)
{
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    if (file) {
        text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
        fclose(file);
    }
    const char *found = strstr(text, field);
    return found && strstr(text, name) ? strtol(found + strlen(field), NULL, 10) : -1;
}

// How often the sampler of the nearest pmp among its ancestors has slept; -1 if there is none.
static long sampler_sleeps(void)
{
    char path[64];
    long sleeps = -1;
    for (long pid = getppid(); pid > 0 && sleeps < 0;) {
        glob_t threads = {0};
        snprintf(path, sizeof(path), "/proc/%ld/task/*/status", pid);
        glob(path, 0, NULL, &threads);
        for (size_t i = 0; i < threads.gl_pathc && sleeps < 0; i++)
            sleeps = status_field(threads.gl_pathv[i], "pmp-sampler", "\nvoluntary_ctxt_switches:");
        globfree(&threads);
        snprintf(path, sizeof(path), "/proc/%ld/status", pid);
        pid = status_field(path, "", "\nPPid:");
    }
    return sleeps;
}

// How long twenty ticks take depends on the machine's load. With snapshots, the sampler sleeps up
// to four times for each. With stops it also sleeps through the ticks that it misses while it
// rests, so then the stops are counted. It gives up after ten seconds.
__attribute__((always_inline)) static inline void spin_until_sampled(void)
{
    long first = -1, sleeps = -1, earlier_stops = voluntary_switches(), stops = 0;
    for (int64_t end_ns = now_ns() + INT64_C(10000000000);
         stops < 20 && sleeps < first + 80 + 40 * stops && now_ns() < end_ns;) {
        spin_ns(5 * 1000 * 1000);
        sleeps = sampler_sleeps();
        first = first < 0 ? sleeps : first;
        stops = voluntary_switches() - earlier_stops;
    }
}
