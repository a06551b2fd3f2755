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

bool refused_mutex_shows_in_code(const struct target *target, const struct proc_syscall *blocked,
                                 uint64_t link)
{
    const uint64_t *arguments = blocked->call.arguments;
    return refused_mutex_fits_call(blocked) && !arguments[3] &&
           glibc_sleeps_for_good(target_code(target), blocked->sp, arguments[0], link);
}

// 0 unless the caller is in the same file. Both frames are named by the byte before their pc.
static uint64_t innermost_return(const struct profile *profile,
                                 const struct snapshot_thread *thread)
{
    const struct frame *leaf = thread->stack ? profile_leaf(profile, thread->stack) : NULL;
    for (stack_id at = thread->stack; at; at = profile_parent(profile, at)) {
        const struct frame *frame = profile_leaf(profile, at);
        if (frame->module != leaf->module)
            break;
        if (frame->address != leaf->address)
            return thread->blocked.pc + frame->address - leaf->address;
    }
    return 0;
}

bool refused_mutex_shows_in_stack(const struct target *target, const struct profile *profile,
                                  const struct snapshot_thread *thread)
{
    if (HAS_LINK_REGISTER && syscall_kind(thread->blocked.call.number) == SYSCALL_FUTEX)
        return refused_mutex_shows_in_code(target, &thread->blocked,
                                           innermost_return(profile, thread));
    if (!syscall_is_pause(&thread->blocked.call))
        return false;
    stack_id at = thread->stack;
    while (at && strstr(stack_function(profile, at), "pause"))
        at = profile_parent(profile, at);
    return at && fnmatch("__pthread_mutex*_lock_full", stack_function(profile, at), 0) == 0;
}
