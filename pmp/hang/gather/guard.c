#include "pmp/hang/gather/guard.h"

#include "collapse/base/clock.h"
#include "pmp/proc/procfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static const int64_t patience_ns = 500 * NS_PER_MS;

enum { MOST_BLOCKED = 8, MOST_LEFT = 64 };

// A thread that was left behind in a read.
struct left_reader {
    pid_t pid;
    atomic_bool has_returned;
    bool is_past; // it had returned before this job began
};

static struct {
    void (*job)(void *context);
    void *context;
    uint64_t reads;
    // The number of the read in flight, or 0. Whoever clears it decides that read's fate.
    _Atomic uint64_t in_flight;
    atomic_int pid, reader;
    struct left_reader left[MOST_LEFT];
    size_t left_count;
    struct target_form form; // a live target's, but for reading memory
} guard;

// The row that this thread gets if it is left behind.
static _Thread_local struct left_reader *own_row;

static bool may_read(pid_t pid)
{
    size_t blocked = 0;
    for (size_t i = 0; i < guard.left_count; i++)
        if (!guard.left[i].is_past && (guard.left[i].pid == pid || ++blocked == MOST_BLOCKED))
            return false;
    return guard.left_count < MOST_LEFT;
}

// 0 if the read must not be tried.
static uint64_t begin_read(pid_t pid)
{
    if (!may_read(pid))
        return 0;
    own_row = &guard.left[guard.left_count];
    uint64_t number = ++guard.reads;
    guard.pid = pid;
    guard.in_flight = number;
    return number;
}

// A thread that was left behind must touch nothing more, so each read fills memory of its own.
static void end_read(uint64_t number)
{
    if (atomic_compare_exchange_strong(&guard.in_flight, &number, 0))
        return;
    own_row->has_returned = true;
    for (;;)
        pause();
}

static size_t read_memory(const struct target *target, const struct iovec *ranges, size_t count,
                          void *buffer)
{
    const struct live_target *guarded = (const struct live_target *)target;
    struct live_target live = live_target(guarded->pid, guarded->tid);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += ranges[i].iov_len;
    CLEANUP(free_ptr) char *own = mem_zeroed(size, 1);
    uint64_t number = begin_read(live.pid);
    if (!number)
        return 0;
    size_t got = target_gather(&live.target, ranges, count, own);
    end_read(number);
    memcpy(buffer, own, got);
    return got;
}

struct live_target guarded_target(pid_t pid, pid_t tid)
{
    struct live_target live = live_target(pid, tid);
    live.target.form = &guard.form;
    return live;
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
    text_append(command, text_str(&own), own.len);
}

bool guard_read_maps(pid_t pid, pid_t tid, struct maps *maps)
{
    struct live_target live = live_target(pid, tid);
    struct maps own = {0};
    uint64_t number = begin_read(pid);
    if (!number)
        return false;
    bool is_read = target_read_maps(&live.target, &own);
    end_read(number);
    maps_deinit(is_read ? maps : &own);
    if (is_read)
        *maps = own;
    return is_read;
}

bool guard_stat(pid_t pid, const char *path, struct statx *status)
{
    struct statx own = {0};
    uint64_t number = begin_read(pid);
    if (!number)
        return false;
    int result = statx(AT_FDCWD, path, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
                       STATX_TYPE | STATX_INO | STATX_SIZE, &own);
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

static void run_alone(void (*job)(void *context), void *context, struct notes *notes)
{
    guard.job = job;
    guard.context = context;
    guard.form = *live_target(0, 0).target.form;
    guard.form.gather = read_memory;
    for (size_t i = 0; i < guard.left_count; i++)
        guard.left[i].is_past = guard.left[i].has_returned;
    for (pthread_t thread; pthread_create(&thread, NULL, run_job, NULL) == 0;) {
        if (await_job(thread))
            return;
        pthread_detach(thread);
        guard.left[guard.left_count++].pid = guard.pid;
        notes_add(notes,
                  "reading the memory or a file of process %d blocks, so the owners of its locks "
                  "and its timeouts may be missing",
                  guard.pid);
    }
    job(context);
}

void guard_run(void (*job)(void *context), void *context, struct notes *notes)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    run_alone(job, context, notes);
    pthread_mutex_unlock(&turn);
}
