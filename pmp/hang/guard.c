#include "pmp/hang/guard.h"

#include "collapse/base/clock.h"
#include "pmp/proc/procfs.h"
#include "pmp/target/live.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static const int64_t patience_ns = 500 * NS_PER_MS;

enum { MOST_BLOCKED = 8 };

static struct {
    void (*job)(void *context);
    void *context;
    uint64_t reads;
    // The number of the read in flight, or 0. Whoever clears it decides that read's fate.
    _Atomic uint64_t in_flight;
    atomic_int pid, reader;
    pid_t blocked[MOST_BLOCKED];
    size_t blocked_count;
} guard;

// 0 if the read must not be tried.
static uint64_t begin_read(pid_t pid)
{
    for (size_t i = 0; i < guard.blocked_count; i++)
        if (guard.blocked[i] == pid || guard.blocked_count == MOST_BLOCKED)
            return 0;
    uint64_t number = ++guard.reads;
    guard.pid = pid;
    guard.in_flight = number;
    return number;
}

// A thread that was left behind must touch nothing more, so each read fills memory of its own.
static void end_read(uint64_t number)
{
    if (!atomic_compare_exchange_strong(&guard.in_flight, &number, 0))
        for (;;)
            pause();
}

size_t guard_read_memory(pid_t pid, pid_t tid, uint64_t addr, void *buffer, size_t size)
{
    char own[GUARD_MOST_BYTES];
    uint64_t number = begin_read(pid);
    if (!number)
        return 0;
    struct live_target live = live_target(pid, tid);
    size_t got = target_read(&live.target, addr, own, size < sizeof(own) ? size : sizeof(own));
    end_read(number);
    memcpy(buffer, own, got);
    return got;
}

void guard_read_command(pid_t pid, struct text *command)
{
    CLEANUP(text_deinit) struct text own = {0};
    uint64_t number = begin_read(pid);
    if (!number)
        return;
    proc_read_command(pid, &own);
    end_read(number);
    text_clear(command);
    text_append_clean(command, text_str(&own), own.len);
}

bool guard_stat(pid_t pid, const char *path, struct statx *status)
{
    struct statx own = {0};
    uint64_t number = begin_read(pid);
    if (!number)
        return false;
    int result =
        statx(AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_TYPE | STATX_INO, &own);
    end_read(number);
    *status = own;
    return result == 0;
}

static void *run_job(void *unused)
{
    guard.reader = gettid();
    guard.job(guard.context);
    return unused;
}

// On a busy machine, a read may only be waiting for a CPU.
static bool reader_sleeps(void)
{
    struct proc_stat stat;
    return !proc_read_stat(guard.reader, &stat) || stat.state != 'R';
}

// False if the job was left behind.
static bool await_job(pthread_t thread)
{
    for (uint64_t before = 0;; before = guard.in_flight) {
        struct timespec deadline = timespec_from_ns(clock_now_ns() + patience_ns);
        if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
            return true;
        if (before && reader_sleeps() &&
            atomic_compare_exchange_strong(&guard.in_flight, &before, 0))
            return false;
    }
}

void guard_run(void (*job)(void *context), void *context, struct notes *notes)
{
    guard.job = job;
    guard.context = context;
    for (pthread_t thread; pthread_create(&thread, NULL, run_job, NULL) == 0;) {
        if (await_job(thread))
            return;
        pthread_detach(thread);
        guard.blocked[guard.blocked_count++] = guard.pid;
        notes_add(notes,
                  "reading the memory or a file of process %d blocks, so the owners of its locks "
                  "and its timeouts may be missing",
                  guard.pid);
    }
    job(context);
}
