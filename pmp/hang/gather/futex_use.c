#include "pmp/hang/gather/futex_use.h"

#include "pmp/hang/gather/refused_mutex.h"
#include "pmp/runtime/waits.h"

static const enum wait_kind kinds[] = {
    [USE_UNKNOWN] = WAITS_FUTEX,       [USE_MUTEX] = WAITS_MUTEX,
    [USE_RWLOCK] = WAITS_RWLOCK,       [USE_STDIO_LOCK] = WAITS_STDIO_LOCK,
    [USE_LOCK] = WAITS_LOCK,           [USE_NAMED_LOCK] = WAITS_RUNTIME_LOCK,
    [USE_JOIN] = WAITS_JOIN,           [USE_CONDITION] = WAITS_CONDITION,
    [USE_SEMAPHORE] = WAITS_SEMAPHORE, [USE_BARRIER] = WAITS_BARRIER,
    [USE_ONCE] = WAITS_ONCE,
};

enum wait_kind futex_use_kind(enum futex_use use)
{
    return kinds[use];
}

static enum futex_use use_of(enum wait_kind kind)
{
    for (enum futex_use use = 0; use < ARRAY_LEN(kinds); use++)
        if (kinds[use] == kind)
            return use;
    return USE_UNKNOWN;
}

void futex_use_identify(struct snapshot *snapshot, struct snapshot_thread *thread)
{
    struct wait *wait = &thread->wait;
    struct futex_reading reading = runtimes_read_futex(snapshot->profile, thread->stack);
    // Python makes conditions and joins out of locks that nobody holds.
    if (wait->futex.words) {
        if (wait->holders.len || wait->futex.words->is_only_one ||
            (reading.use != USE_CONDITION && reading.use != USE_JOIN) ||
            wait->kind != WAITS_RUNTIME_LOCK)
            return;
        wait->futex.words = NULL;
        wait->kind = WAITS_FUTEX;
    }
    if (runtimes_believe_layout(snapshot->profile, thread->stack, use_of(wait->kind), reading))
        return;
    wait->kind = kinds[reading.use];
    if (reading.use == USE_NAMED_LOCK)
        wait->futex.runtime = snapshot_string(snapshot, reading.runtime->name);
    wait->futex.address = thread->blocked.call.arguments[0];
    if (reading.use == USE_CONDITION)
        wait->futex.address =
            runtimes_first_futex(snapshot->profile, thread->stack, wait->futex.address);
    wait->holders.len = wait->futex.readers = 0;
    wait->is_certain = wait->owner_is_gone = false;
    wait->is_refused = reading.use == USE_MUTEX && refused_mutex_fits_call(&thread->blocked);
}
