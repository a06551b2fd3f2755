#include "pmp/hang/gather/call_wait.h"

#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/futex_use.h"
#include "pmp/hang/gather/refused_mutex.h"

static enum call_wait set_kind(struct wait *wait, enum wait_kind kind, enum wait_object object)
{
    wait->kind = kind;
    wait->object = object;
    return CALL_SAYS_ALL;
}

void call_wait_set_refused(struct wait *wait)
{
    set_kind(wait, WAITS_MUTEX, ON_FUTEX);
    wait->futex.address = 0;
    wait->is_refused = wait->is_certain = true;
}

enum call_wait call_wait_read(const struct target *target, const struct proc_syscall *blocked,
                              struct wait *wait)
{
    const struct syscall *call = &blocked->call;
    set_kind(wait, WAITS_OTHER, ON_UNKNOWN);
    switch (syscall_is_pause(call) ? SYSCALL_AWAITS_SIGNAL : syscall_kind(call->number)) {
    case SYSCALL_FUTEX:
        if (!refused_mutex_shows_in_code(target, blocked, 0))
            return CALL_ON_FUTEX;
        call_wait_set_refused(wait);
        return CALL_SAYS_ALL;
    case SYSCALL_SLEEPS:
        return set_kind(wait, WAITS_SLEEP, ON_EVENT);
    case SYSCALL_AWAITS_SIGNAL:
        return set_kind(wait, WAITS_SIGNAL, ON_EVENT);
    case SYSCALL_AWAITS_CHILD:
        return set_kind(wait, WAITS_CHILD, ON_CHILDREN);
    case SYSCALL_AWAITS_SEMAPHORE:
        wait->semaphore_set = (int)call->arguments[0];
        return set_kind(wait, WAITS_SEMAPHORE, ON_SEMAPHORE_SET);
    case SYSCALL_OTHER:
        return arguments_ask_for_vfork(target, call) ? set_kind(wait, WAITS_CHILD, ON_CHILDREN)
                                                     : CALL_SAYS_ALL;
    default:
        return CALL_ON_FILES;
    }
}

struct glibc_lock call_wait_read_futex(const struct target *target, const struct syscall *call,
                                       struct wait *wait)
{
    struct glibc_lock lock = glibc_lock_read(target, call);
    set_kind(wait, futex_use_kind(lock.kind), ON_FUTEX);
    wait->futex.address = lock.address;
    wait->futex.readers = lock.readers;
    return lock;
}
