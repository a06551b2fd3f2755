#include "pmp/hang/saved/check.h"

static bool fits_kind(const struct wait *wait)
{
    bool is_futex =
        wait->kind >= WAITS_MUTEX && wait->kind <= WAITS_FUTEX && wait->kind != WAITS_FILE_LOCK;
    if (!wait->kind)
        return !wait->object && !wait->holders.len && !wait->is_certain;
    return wait->object != ON_FUTEX || is_futex;
}

const char *saved_thread_fault(const struct snapshot *snapshot,
                               const struct snapshot_thread *thread)
{
    const struct wait *wait = &thread->wait;
    if (thread->watch.has_samples && thread->watch.samples >= snapshot->profile->threads.len)
        return "refers to samples that do not exist";
    if (!fits_kind(wait))
        return "has a wait whose kind does not fit its object";
    return NULL;
}

const char *saved_snapshot_fault(const struct snapshot *snapshot)
{
    if (!snapshot->processes.len)
        return "lists no process";
    if (snapshot->crash.signal && !snapshot_thread(snapshot, snapshot->crash.tid))
        return "tells of the crash of a thread that it does not list";
    return NULL;
}
