#include "pmp/hang/gather/futex_use.h"

#include "pmp/hang/gather/refused_mutex.h"
#include "pmp/hang/program_frames.h"
#include "pmp/runtime/waits.h"

static bool may_be_glibc(const struct profile *profile, stack_id stack)
{
    return !stack || runtimes_allow_glibc_lock(
                         profile, profile_leaf(profile, stack_real_frame(profile, stack)));
}

void futex_use_identify(struct snapshot *snapshot, struct snapshot_thread *thread)
{
    static const enum wait_kind kinds[] = {
        [USE_UNKNOWN] = WAITS_FUTEX,       [USE_MUTEX] = WAITS_MUTEX,
        [USE_RWLOCK] = WAITS_RWLOCK,       [USE_STDIO_LOCK] = WAITS_STDIO_LOCK,
        [USE_LOCK] = WAITS_LOCK,           [USE_NAMED_LOCK] = WAITS_RUNTIME_LOCK,
        [USE_JOIN] = WAITS_JOIN,           [USE_CONDITION] = WAITS_CONDITION,
        [USE_SEMAPHORE] = WAITS_SEMAPHORE, [USE_BARRIER] = WAITS_BARRIER,
        [USE_ONCE] = WAITS_ONCE,
    };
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
    // Any lock that glibc did not wait for only happens to look like one of its own.
    bool is_glibc = wait->kind != WAITS_FUTEX && may_be_glibc(snapshot->profile, thread->stack);
    if (is_glibc && wait->kind != WAITS_RWLOCK)
        return;
    // So may a semaphore or a barrier, with its neighbours, look like an old glibc's rwlock.
    if (is_glibc && reading.use != USE_SEMAPHORE && reading.use != USE_BARRIER)
        return;
    wait->kind = kinds[reading.use];
    if (reading.use == USE_NAMED_LOCK)
        wait->futex.runtime = snapshot_string(snapshot, reading.runtime->name);
    wait->futex.address = thread->blocked.call.arguments[0];
    wait->holders.len = wait->futex.readers = 0;
    wait->is_certain = wait->owner_is_gone = false;
    wait->is_refused = reading.use == USE_MUTEX && refused_mutex_fits_call(&thread->blocked);
}
