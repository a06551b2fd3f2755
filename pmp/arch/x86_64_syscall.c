#include "pmp/arch/syscall.h"

#include "collapse/base/memory.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_futex_waitv
#define SYS_futex_waitv 449
#endif

const char *syscall_name(long number)
{
    static const char *const names[] = {
#include "syscall_names.inc"
    };
    return number >= 0 && (size_t)number < ARRAY_LEN(names) ? names[number] : NULL;
}

bool syscall_is_exec(long number)
{
    return number == SYS_execve || number == SYS_execveat;
}

bool syscall_is_restart(long number)
{
    return number == SYS_restart_syscall;
}

bool syscall_survives_stop(const struct syscall *call)
{
    switch (call->number) {
    case -1:
    case SYS_futex:
    case SYS_futex_waitv:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_semop:
        return true;
    // These start their timeout again.
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)call->arguments[3] < 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return !call->arguments[3];
    case SYS_rt_sigtimedwait:
        return !call->arguments[2];
    default:
        return false;
    }
}

enum syscall_restart syscall_restart_after_eintr(long number)
{
    switch (number) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    // These give EINTR only if they moved nothing.
    case SYS_sendfile:
    case SYS_splice:
        return RESTART_SAFE;
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
        return RESTART_IF_SOCKET;
    default:
        return RESTART_NEVER;
    }
}

static bool arguments_fit(long number, const uint64_t *arguments)
{
    enum { LOWEST_ADDRESS = 4096, MOST_POLLED = 1 << 24 };
    bool first_is_pointer = arguments[0] >= LOWEST_ADDRESS && arguments[0] >> 56 == 0;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    switch (number) {
    case SYS_futex:
        return first_is_pointer && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
               arguments[3] >= LOWEST_ADDRESS;
    case SYS_clock_nanosleep:
        return !first_is_pointer && arguments[1] <= 1 && arguments[2] >= LOWEST_ADDRESS;
    case SYS_nanosleep:
        return first_is_pointer && (!arguments[1] || arguments[1] >= LOWEST_ADDRESS);
    default:
        return (first_is_pointer || !arguments[1]) && arguments[1] < MOST_POLLED &&
               (arguments[2] >> 31 == 0 || (int)arguments[2] < 0);
    }
}

// Whether the code holds "mov $number, %eax".
static bool loads_number(long number, const uint8_t *code, size_t size)
{
    const uint8_t wanted[] = {0xb8, number & 0xff, number >> 8, 0, 0};
    return memmem(code, size, wanted, sizeof(wanted));
}

long syscall_before_restart(const struct syscall *call, const uint8_t *code, size_t code_size)
{
    // Only these four use a restart block. futex comes first: its arguments are the least likely
    // to fit by chance, and shared wrappers such as syscall() do not show the number.
    static const long candidates[] = {SYS_futex, SYS_clock_nanosleep, SYS_poll, SYS_nanosleep};
    for (int needs_code = 1; needs_code >= 0; needs_code--)
        for (size_t i = 0; i < ARRAY_LEN(candidates); i++)
            if (arguments_fit(candidates[i], call->arguments) &&
                (!needs_code || loads_number(candidates[i], code, code_size)))
                return candidates[i];
    return SYS_restart_syscall;
}
