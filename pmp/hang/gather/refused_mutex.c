#include "pmp/hang/gather/refused_mutex.h"

#include "pmp/arch/glibc_sleep.h"
#include "pmp/hang/program_frames.h"

#include <fnmatch.h>
#include <linux/futex.h>
#include <string.h>

bool refused_mutex_fits_call(const struct proc_syscall *blocked)
{
    enum { INNERMOST_BYTES = 512 };
    const uint64_t *arguments = blocked->call.arguments;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && !(uint32_t)arguments[2] &&
           arguments[0] - blocked->sp < INNERMOST_BYTES;
}

bool refused_mutex_shows_in_code(const struct target *target, const struct proc_syscall *blocked)
{
    const uint64_t *arguments = blocked->call.arguments;
    return refused_mutex_fits_call(blocked) && !arguments[3] &&
           glibc_sleeps_for_good(target_code(target), blocked->sp, arguments[0]);
}

bool refused_mutex_shows_in_stack(const struct profile *profile,
                                  const struct snapshot_thread *thread)
{
    if (!syscall_is(thread->blocked.call.number, "pause"))
        return false;
    stack_id at = thread->stack;
    while (at && strstr(stack_function(profile, at), "pause"))
        at = profile_parent(profile, at);
    return at && fnmatch("__pthread_mutex*_lock_full", stack_function(profile, at), 0) == 0;
}
