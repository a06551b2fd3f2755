// What the target programs share.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

// A function that keeps its own frame and name.
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls, unused)) static
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls"), unused)) static
#endif

// Assembly, or any other text that differs between CPUs.
#ifdef __aarch64__
#define BY_CPU(x86_64, arm64) arm64
#else
#define BY_CPU(x86_64, arm64) x86_64
#endif

#define CHECK(condition)                                                                      \
    do {                                                                                      \
        if (!(condition)) {                                                                   \
            fprintf(stderr, "%s:%d: %s failed (errno: %s)\n", __FILE__, __LINE__, #condition, \
                    strerror(errno));                                                         \
            _exit(1);                                                                         \
        }                                                                                     \
    } while (0)

static inline void announce_ready(void)
{
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// Burns CPU in the caller's own frame, mostly.
__attribute__((always_inline)) static inline void spin_ns(int64_t duration_ns)
{
    for (int64_t end = now_ns() + duration_ns; now_ns() < end;)
        for (volatile int i = 0; i < 500; i++) {
        }
}

static inline long voluntary_switches(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

static inline pthread_t start_thread_with(void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, body, argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void name_thread(const char *name)
{
    prctl(PR_SET_NAME, name);
}

// Returns when the test closes stdin.
static inline void wait_for_end_of_input(void)
{
    char byte;
    ssize_t got;
    while ((got = read(STDIN_FILENO, &byte, 1)) != 0)
        CHECK(got > 0 || errno == EINTR);
}

static inline long argument_or(int argc, char **argv, int index, long fallback)
{
    return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}
