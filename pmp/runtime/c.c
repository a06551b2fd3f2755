// What lies under every language: the kernel, libc, and the C libraries that wrap their waits.
#include "pmp/runtime/rows.h"

// clang-format off
static const char *const modules[] = {
    "libc.so*", "libc-[0-9]*", "libc.musl-*", "ld-musl-*", "ld-linux*", "ld-[0-9]*", "ld.so*",
    "libpthread[.-]*", "librt[.-]*", "libdl[.-]*", "libgcc_s.so*", "libgomp.so*", "libaio.so*",
    "liburing.so*", "*vdso*", "?vsyscall?", "?kernel.kallsyms?", "vmlinux*", NULL,
};

static const char *const functions[] = {
    // Labels and frames that stand for the kernel.
    "*_\\[k\\]", "<signal handler called>",
    // The ways in which glibc ends a program.
    "__libc_message*", "__fortify_fail", "__stack_chk_fail*", "malloc_printerr",
    // libuv and GLib.
    "uv_cond_*wait", "uv_mutex_lock", "uv_rwlock_??lock", "uv_sem_wait", "uv__sem_wait",
    "g_cond_wait*", "g_mutex_lock*",
    // Thin wrappers in MySQL and MariaDB.
    "inline_mysql_cond_*", "inline_mysql_mutex_*", "inline_mysql_rwlock_*", "psi_cond_*wait",
    "psi_mutex_lock", "psi_rwlock_*", "my_cond_*wait", "my_mutex_lock", "native_cond_*wait",
    "native_mutex_lock", "safe_cond_*wait", "safe_mutex_lock", NULL,
};

// As they read once libc_name has taken off the marks of an alias.
static const char *const libc_functions[] = {
    "syscall", "syscall_*", "internal_syscall*", "cp_begin", "cp_end", "sccp", "kernel_vsyscall",
    "vdso_*", "restore_rt", "start_thread", "start_main*", "start_call_main", "start", "clone",
    "clone3", "thread_start", "kernel_rt_sigreturn", "kernel_clock_gettime", "kernel_gettimeofday",
    "pthread_*", "thrd_*", "mtx_*", "cnd_*", "lll_*", "futex", "futex_*", "do_futex_wait*",
    "condvar_*", "sem_*wait*", "timedwait*", "semop", "semtimedop", "msgrcv", "msgsnd", "mq_*receive",
    "mq_*send", "poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait", "epoll_pwait2",
    "io_getevents", "io_pgetevents", "io_uring_enter", "aio_suspend", "sleep", "usleep", "nanosleep",
    "clock_nanosleep", "pause", "sched_yield", "sigwait", "sigwaitinfo", "sigtimedwait",
    "sigsuspend", "wait", "wait[34]", "waitpid", "waitid", "system", "do_system", "pclose", "fork",
    "vfork", "posix_spawn*", "spawni*", "read", "readv", "pread", "preadv", "preadv2", "write",
    "writev", "pwrite", "pwritev", "pwritev2", "recv", "recvfrom", "recvmsg", "recvmmsg", "send",
    "sendto", "sendmsg", "sendmmsg", "sendfile", "splice", "accept", "accept4", "connect", "open",
    "openat", "close", "fsync", "fdatasync", "msync", "sync", "flock", "lockf", "fcntl", "ioctl",
    "eventfd_read", "getaddrinfo", "IO_*", "stdio_read", "stdio_write", "uflow", "underflow",
    "overflow", "fgets", "fread", "fwrite", "fflush", "getc", "fgetc", "getchar", "getline",
    "getdelim", "lockfile", "raise", "gsignal", "abort", "assert_fail*", NULL,
};
// clang-format on

// Cuts "__GI___libc_read", "__new_sem_wait_slow64" and "pread64" down to the public name.
static const char *libc_name(char *name)
{
    static const char *const prefixes[] = {"_", "GI_", "libc_", "new_", "old_"};
    static const char *const suffixes[] = {"_nocancel", "_time64", "64"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes);) {
        bool found = text_starts_with(name, prefixes[i]);
        name += found ? strlen(prefixes[i]) : 0;
        i = found ? 0 : i + 1;
    }
    name[strcspn(name, "@.")] = '\0';
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++)
        if (text_ends_with(name, suffixes[i]))
            name[strlen(name) - strlen(suffixes[i])] = '\0';
    return name;
}

static bool is_libc_function(char *name)
{
    // The label of a system call, "[futex]".
    if (*name == '[' && text_ends_with(name, "]"))
        *strrchr(++name, ']') = '\0';
    // A Go package or a method may share a libc function's name.
    bool is_clone = strstr(name, ".constprop") || strstr(name, ".isra") || strstr(name, ".part");
    return (is_clone || !strpbrk(name, ".:")) && patterns_match(libc_functions, libc_name(name));
}

static const struct futex_sign futex_signs[] = {
    {"*pthread_mutex_*lock*", USE_MUTEX, LAYER_LIBRARY},
    {"*pthread_rwlock_*lock*", USE_RWLOCK, LAYER_LIBRARY},
    {"*pthread_*join*", USE_JOIN, LAYER_LIBRARY},
    {"*pthread_cond_*wait*", USE_CONDITION, LAYER_LIBRARY},
    {"*sem_*wait*", USE_SEMAPHORE, LAYER_LIBRARY},
    {"*pthread_barrier_wait", USE_BARRIER, LAYER_LIBRARY},
    {"*pthread_once*", USE_ONCE, LAYER_LIBRARY},
    {"*lll_lock_wait*", USE_LOCK, LAYER_INNER},
    {"__lockfile", USE_STDIO_LOCK, LAYER_INNER},
    {0},
};

const struct runtime c_runtime = {
    .name = "C",
    .plumbing = {.modules = modules, .functions = functions, .has_function = is_libc_function},
    .waits.signs = futex_signs,
    .waits.two_futexes = "*pthread_cond_*wait*",
    .waits.own_futex_functions = PATTERNS("syscall"),
    .waits.own_futex_modules = PATTERNS("*musl*"),
};
