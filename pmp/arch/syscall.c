#include "pmp/arch/syscall.h"

#include "collapse/base/memory.h"
#include "pmp/arch/code.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

static const char *const names[] = {
#include "syscall_names.inc"
// Waits that older kernel headers lack. Calls this new have one number on every CPU.
#ifndef SYS_epoll_pwait2
    [441] = "epoll_pwait2",
#endif
#ifndef SYS_futex_waitv
    [449] = "futex_waitv",
#endif
};

// What a stop does to a thread that waits in the call.
enum stop { DISTURBS, HARMLESS, HARMLESS_UNTIMED, HARMLESS_ON_PIPE };

struct traits {
    const char *name;
    enum syscall_kind kind;
    enum stop stop;
    enum syscall_repeat repeat;
    enum timeout_form timeout;
    int timeout_argument;
};

// Calls marked HARMLESS_UNTIMED start their timeout again after a stop. Those that move data give
// EINTR only if they have moved none, and so can be repeated.
// clang-format off
static const struct traits table[] = {
    {"read",            SYSCALL_READS,            HARMLESS_ON_PIPE, REPEAT_ON_SOCKET, TIMEOUT_NONE, 0},
    {"readv",           SYSCALL_READS,            DISTURBS,         REPEAT_ON_SOCKET, TIMEOUT_NONE, 0},
    {"preadv2",         SYSCALL_READS,            DISTURBS,         REPEAT_ON_SOCKET, TIMEOUT_NONE, 0},
    {"recvfrom",        SYSCALL_READS,            DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"recvmsg",         SYSCALL_READS,            DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"recvmmsg",        SYSCALL_READS,            DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_TIMESPEC, 4},
    {"write",           SYSCALL_WRITES,           DISTURBS,         REPEAT_ON_SOCKET, TIMEOUT_NONE, 0},
    {"writev",          SYSCALL_WRITES,           DISTURBS,         REPEAT_ON_SOCKET, TIMEOUT_NONE, 0},
    {"pwritev2",        SYSCALL_WRITES,           DISTURBS,         REPEAT_ON_SOCKET, TIMEOUT_NONE, 0},
    {"sendto",          SYSCALL_WRITES,           DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"sendmsg",         SYSCALL_WRITES,           DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"sendmmsg",        SYSCALL_WRITES,           DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"accept",          SYSCALL_ACCEPTS,          DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"accept4",         SYSCALL_ACCEPTS,          DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"connect",         SYSCALL_CONNECTS,         DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"flock",           SYSCALL_LOCKS_FILE,       HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"fcntl",           SYSCALL_LOCKS_FILE,       HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"sendfile",        SYSCALL_USES_DESCRIPTOR,  DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"splice",          SYSCALL_USES_DESCRIPTOR,  DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"io_uring_enter",  SYSCALL_USES_DESCRIPTOR,  DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"poll",            SYSCALL_POLLS,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_MILLISECONDS, 2},
    {"ppoll",           SYSCALL_POLLS,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_TIMESPEC, 2},
    {"select",          SYSCALL_SELECTS,          HARMLESS,         REPEAT_NEVER,     TIMEOUT_TIMEVAL, 4},
    {"pselect6",        SYSCALL_SELECTS,          HARMLESS,         REPEAT_NEVER,     TIMEOUT_TIMESPEC, 4},
    {"epoll_wait",      SYSCALL_EPOLLS,           HARMLESS_UNTIMED, REPEAT_ALWAYS,    TIMEOUT_MILLISECONDS, 3},
    {"epoll_pwait",     SYSCALL_EPOLLS,           HARMLESS_UNTIMED, REPEAT_ALWAYS,    TIMEOUT_MILLISECONDS, 3},
    {"epoll_pwait2",    SYSCALL_EPOLLS,           HARMLESS_UNTIMED, REPEAT_ALWAYS,    TIMEOUT_TIMESPEC, 3},
    {"futex",           SYSCALL_FUTEX,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_DEADLINE, 3},
    {"futex_waitv",     SYSCALL_OTHER,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_DEADLINE, 3},
    {"nanosleep",       SYSCALL_SLEEPS,           HARMLESS,         REPEAT_NEVER,     TIMEOUT_TIMESPEC, 0},
    {"clock_nanosleep", SYSCALL_SLEEPS,           HARMLESS,         REPEAT_NEVER,     TIMEOUT_DEADLINE, 2},
    {"restart_syscall", SYSCALL_OTHER,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"pause",           SYSCALL_AWAITS_SIGNAL,    HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"rt_sigsuspend",   SYSCALL_AWAITS_SIGNAL,    HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"rt_sigtimedwait", SYSCALL_AWAITS_SIGNAL,    HARMLESS_UNTIMED, REPEAT_ALWAYS,    TIMEOUT_TIMESPEC, 2},
    {"wait4",           SYSCALL_AWAITS_CHILD,     HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"waitid",          SYSCALL_AWAITS_CHILD,     HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"semop",           SYSCALL_AWAITS_SEMAPHORE, HARMLESS,         REPEAT_ALWAYS,    TIMEOUT_NONE, 0},
    {"semtimedop",      SYSCALL_AWAITS_SEMAPHORE, HARMLESS_UNTIMED, REPEAT_ALWAYS,    TIMEOUT_TIMESPEC, 3},
    {"msgrcv",          SYSCALL_OTHER,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"msgsnd",          SYSCALL_OTHER,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_NONE, 0},
    {"mq_timedreceive", SYSCALL_OTHER,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_DEADLINE, 4},
    {"mq_timedsend",    SYSCALL_OTHER,            HARMLESS,         REPEAT_NEVER,     TIMEOUT_DEADLINE, 4},
    {"io_getevents",    SYSCALL_OTHER,            DISTURBS,         REPEAT_ALWAYS,    TIMEOUT_TIMESPEC, 4},
    {"io_pgetevents",   SYSCALL_OTHER,            DISTURBS,         REPEAT_NEVER,     TIMEOUT_TIMESPEC, 4},

    // A stop may disturb these, and they are not repeated.
#define ONLY(call, its_kind) {.name = #call, .kind = SYSCALL_##its_kind}
    ONLY(pread64, READS), ONLY(preadv, READS), ONLY(pwrite64, WRITES), ONLY(pwritev, WRITES),
    ONLY(fsync, USES_DESCRIPTOR), ONLY(fdatasync, USES_DESCRIPTOR), ONLY(syncfs, USES_DESCRIPTOR),
    ONLY(sync_file_range, USES_DESCRIPTOR), ONLY(fallocate, USES_DESCRIPTOR),
    ONLY(ftruncate, USES_DESCRIPTOR), ONLY(ioctl, USES_DESCRIPTOR), ONLY(getdents64, USES_DESCRIPTOR),
    ONLY(fstat, USES_DESCRIPTOR), ONLY(tee, USES_DESCRIPTOR), ONLY(vmsplice, USES_DESCRIPTOR),
    ONLY(copy_file_range, USES_DESCRIPTOR),
    ONLY(open, USES_PATH), ONLY(creat, USES_PATH), ONLY(stat, USES_PATH), ONLY(lstat, USES_PATH),
    ONLY(statfs, USES_PATH), ONLY(access, USES_PATH), ONLY(unlink, USES_PATH), ONLY(rename, USES_PATH),
    ONLY(mkdir, USES_PATH), ONLY(rmdir, USES_PATH), ONLY(chdir, USES_PATH), ONLY(readlink, USES_PATH),
    ONLY(truncate, USES_PATH), ONLY(execve, USES_PATH),
    ONLY(openat, USES_PATH_AT), ONLY(openat2, USES_PATH_AT), ONLY(newfstatat, USES_PATH_AT),
    ONLY(statx, USES_PATH_AT), ONLY(faccessat, USES_PATH_AT), ONLY(faccessat2, USES_PATH_AT),
    ONLY(unlinkat, USES_PATH_AT), ONLY(renameat, USES_PATH_AT), ONLY(renameat2, USES_PATH_AT),
    ONLY(mkdirat, USES_PATH_AT), ONLY(readlinkat, USES_PATH_AT),
};
// clang-format on

const char *syscall_name(long number)
{
    return number >= 0 && (size_t)number < ARRAY_LEN(names) ? names[number] : NULL;
}

bool syscall_is(long number, const char *name)
{
    return strcmp(syscall_name(number) ?: "", name) == 0;
}

long syscall_number(const char *name)
{
    for (long number = 0; (size_t)number < ARRAY_LEN(names); number++)
        if (names[number] && names[number][0] == name[0] && strcmp(names[number], name) == 0)
            return number;
    return -1;
}

static const struct traits *by_number[ARRAY_LEN(names)];

static void index_table(void)
{
    for (size_t i = 0; i < ARRAY_LEN(table); i++) {
        long number = syscall_number(table[i].name);
        if (number >= 0)
            by_number[number] = &table[i];
    }
}

static const struct traits *traits_of(long number)
{
    static const struct traits unlisted = {.name = ""};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_table);
    return syscall_name(number) && by_number[number] ? by_number[number] : &unlisted;
}

enum syscall_kind syscall_kind(long number)
{
    return traits_of(number)->kind;
}

enum syscall_repeat syscall_repeat(long number)
{
    return traits_of(number)->repeat;
}

bool syscall_may_wait(long number)
{
    return *traits_of(number)->name;
}

bool syscall_is_exec(long number)
{
    return syscall_is(number, "execve") || syscall_is(number, "execveat");
}

bool syscall_is_pause(const struct syscall *call)
{
    return syscall_is(call->number, "pause") ||
           (syscall_is(call->number, "ppoll") && !call->arguments[1] && !call->arguments[2] &&
            syscall_number("pause") < 0);
}

bool syscall_before_locks_memory(const struct code_reader *memory, uint64_t pc)
{
    static const char *const locking[] = {"fork",     "clone",    "clone3",    "mmap",    "munmap",
                                          "mremap",   "mprotect", "brk",       "madvise", "mlock",
                                          "mlockall", "munlock",  "munlockall"};
    uint8_t code[24];
    size_t size = memory->read(memory->context, pc - sizeof(code), code, sizeof(code));
    for (size_t i = 0; i < ARRAY_LEN(locking); i++) {
        long number = syscall_number(locking[i]);
        if (number >= 0 && code_loads_syscall_number((struct bytes){code, size}, number))
            return true;
    }
    return false;
}

bool syscall_is_restart(long number)
{
    return syscall_is(number, "restart_syscall");
}

struct syscall_timeout syscall_timeout(const struct syscall *call)
{
    const struct traits *traits = traits_of(call->number);
    const uint64_t *arguments = call->arguments;
    struct syscall_timeout timeout = {traits->timeout, arguments[traits->timeout_argument],
                                      CLOCK_REALTIME};
    if (timeout.form == TIMEOUT_MILLISECONDS)
        timeout.value = (int)timeout.value;
    if (timeout.form == TIMEOUT_NONE ||
        (timeout.form == TIMEOUT_MILLISECONDS ? (int64_t)timeout.value < 0 : !timeout.value))
        return (struct syscall_timeout){.form = TIMEOUT_NONE};

    // Three calls choose the clock, or between a length and a deadline, by another argument.
    if (traits->kind == SYSCALL_FUTEX) {
        int operation = (int)arguments[1] & FUTEX_CMD_MASK;
        timeout.form = operation == FUTEX_WAIT ? TIMEOUT_TIMESPEC : TIMEOUT_DEADLINE;
        if (!(arguments[1] & FUTEX_CLOCK_REALTIME) && operation != FUTEX_LOCK_PI)
            timeout.clock = CLOCK_MONOTONIC;
    } else if (syscall_is(call->number, "futex_waitv")) {
        timeout.clock = (clockid_t)arguments[4];
    } else if (syscall_is(call->number, "clock_nanosleep")) {
        timeout.form = arguments[1] & TIMER_ABSTIME ? TIMEOUT_DEADLINE : TIMEOUT_TIMESPEC;
        timeout.clock = (clockid_t)arguments[0];
    }
    return timeout;
}

enum stop_effect syscall_stop_effect(const struct syscall *call)
{
    // There pmp has to make the call again by hand, which could keep a signal from ending it.
    if (MACHINE_FORGETS_CALL && syscall_repeat(call->number) == REPEAT_ALWAYS)
        return STOP_DISTURBS;
    switch (call->number < 0 ? HARMLESS : traits_of(call->number)->stop) {
    case HARMLESS:
        return STOP_IS_HARMLESS;
    case HARMLESS_UNTIMED:
        return syscall_timeout(call).form == TIMEOUT_NONE ? STOP_IS_HARMLESS : STOP_DISTURBS;
    case HARMLESS_ON_PIPE:
        return STOP_IS_HARMLESS_ON_PIPE;
    case DISTURBS:
        break;
    }
    return STOP_DISTURBS;
}

// The calls that resume through restart_syscall. futex comes first: its arguments are the least
// likely to fit by chance, and shared wrappers such as syscall() do not show the number.
enum resumable { AS_FUTEX, AS_CLOCK_NANOSLEEP, AS_POLL, AS_NANOSLEEP, RESUMABLE_COUNT };
static const char *const resumable_names[] = {"futex", "clock_nanosleep", "poll", "nanosleep"};

bool syscall_continues_in_restart(const struct syscall *call)
{
    for (enum resumable each = 0; each < RESUMABLE_COUNT; each++) {
        if (!syscall_is(call->number, resumable_names[each]))
            continue;
        enum timeout_form form = syscall_timeout(call).form;
        return each == AS_FUTEX ? form != TIMEOUT_NONE : form != TIMEOUT_DEADLINE;
    }
    return false;
}

static bool arguments_fit(enum resumable call, const uint64_t *arguments,
                          const struct code_reader *memory)
{
    enum { LOWEST_ADDRESS = 4096, MOST_POLLED = 1 << 24 };
    bool first_is_pointer = arguments[0] >= LOWEST_ADDRESS && arguments[0] >> 56 == 0;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    char byte;
    switch (call) {
    case AS_FUTEX:
        return first_is_pointer && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
               arguments[3] >= LOWEST_ADDRESS;
    case AS_CLOCK_NANOSLEEP:
        // A poll of no descriptors has its timeout where this has an address.
        return !first_is_pointer && arguments[1] <= 1 &&
               (arguments[2] > INT32_MAX || memory->read(memory->context, arguments[2], &byte, 1));
    case AS_NANOSLEEP:
        return first_is_pointer && (!arguments[1] || arguments[1] >= LOWEST_ADDRESS);
    case AS_POLL:
        return (first_is_pointer || !arguments[1]) && arguments[1] < MOST_POLLED &&
               (arguments[2] >> 31 == 0 || (int)arguments[2] < 0);
    case RESUMABLE_COUNT:
        break;
    }
    return false;
}

long syscall_real_number(const struct syscall *call, uint64_t pc, const struct code_reader *memory)
{
    if (!syscall_is_restart(call->number))
        return call->number;
    uint8_t code[48];
    size_t code_size = memory->read(memory->context, pc - sizeof(code), code, sizeof(code));
    long first_fit = -1;
    for (enum resumable each = 0; each < RESUMABLE_COUNT; each++) {
        long number = arguments_fit(each, call->arguments, memory)
                          ? syscall_number(resumable_names[each])
                          : -1;
        if (number >= 0 && code_loads_syscall_number((struct bytes){code, code_size}, number))
            return number;
        first_fit = first_fit < 0 ? number : first_fit;
    }
    return first_fit < 0 ? call->number : first_fit;
}
