#include "collapse/analysis/runtime.h"

#include "collapse/base/text.h"

#include <fnmatch.h>
#include <string.h>

// Lists of shell patterns.
// clang-format off
static const char *const runtime_modules[] = {
    "libc.so*", "libc-[0-9]*", "libc.musl-*", "ld-musl-*", "ld-linux*", "ld-[0-9]*", "ld.so*",
    "libpthread[.-]*", "librt[.-]*", "libdl[.-]*", "libstdc++.so*", "libc++.so*", "libc++abi.so*",
    "libgcc_s.so*", "libstd-*.so", "libgomp.so*", "libaio.so*", "liburing.so*", "*vdso*",
    "?vsyscall?", "?kernel.kallsyms?", "vmlinux*", NULL,
};

// As they read once libc_name has taken off the marks of an alias.
static const char *const libc_functions[] = {
    "syscall", "syscall_*", "internal_syscall*", "cp_begin", "cp_end", "sccp", "kernel_vsyscall",
    "vdso_*", "restore_rt", "start_thread", "start_main*", "start_call_main", "start", "clone",
    "clone3", "pthread_*", "thrd_*", "mtx_*", "cnd_*", "lll_*", "futex", "futex_*", "do_futex_wait*",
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
    "getdelim", "lockfile", NULL,
};

static const char *const runtime_functions[] = {
    // Labels and frames that stand for the kernel.
    "*_\\[k\\]", "<signal handler called>",
    // C++ and Rust.
    "std::*", "__gnu_cxx::*", "__gthread_*", "__glibcxx_*", "__libcpp_*", "__cxa_guard_*",
    "core::*", "alloc::*", "<std::*", "<core::*", "<alloc::*", "<&std::*", "parking_lot::*",
    "parking_lot_core::*", "<parking_lot::*", "<parking_lot_core::*", "lock_api::*",
    // Go.
    "runtime.*", "runtime/internal/*", "internal/runtime/*", "internal/poll.*", "internal/sync.*",
    "sync.*", "syscall.*", "time.Sleep", "golang.org/x/sys/unix.*",
    // CPython.
    "PyThread_acquire_lock*", "PyCOND_*", "PyMUTEX_*", "_PyMutex_*", "PyMutex_Lock", "_PyParkingLot_*",
    "_PySemaphore_*", "PyEvent_Wait*", "acquire_timed", "lock_PyThread_acquire_lock", "rlock_acquire",
    "take_gil", "PyEval_RestoreThread", "PyEval_AcquireThread", "_PyEval_AcquireLock",
    "_PyThreadState_Attach", "pysleep",
    // HotSpot, libuv and GLib.
    "os::PlatformEvent::park*", "PlatformEvent::park*", "os::PlatformMonitor::wait",
    "PlatformMonitor::wait", "Parker::park", "Monitor::wait*", "PosixSemaphore::*wait",
    "uv_cond_*wait", "uv_mutex_lock", "uv_rwlock_??lock", "uv_sem_wait", "uv__sem_wait",
    "g_cond_wait*", "g_mutex_lock*",
    // Thin wrappers in MySQL and MariaDB.
    "inline_mysql_cond_*", "inline_mysql_mutex_*", "inline_mysql_rwlock_*", "psi_cond_*wait",
    "psi_mutex_lock", "psi_rwlock_*", "my_cond_*wait", "my_mutex_lock", "native_cond_*wait",
    "native_mutex_lock", "safe_cond_*wait", "safe_mutex_lock", NULL,
};
// clang-format on

static bool matches_any(const char *const *patterns, const char *text)
{
    for (; *patterns; patterns++)
        if ((**patterns == *text || **patterns == '*' || **patterns == '?') &&
            fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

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

// Folded text carries the module in the name: "libc.so.6`poll", "libc.so.6+0x12" or "[libc.so.6]".
static bool names_runtime_module(const char *name)
{
    const char *end = strchr(name, '`') ?: strstr(name, "+0x");
    if (!end && *name == '[' && text_ends_with(name, "]"))
        end = strrchr(++name, ']');
    CLEANUP(free_ptr) char *module = mem_copy(name, end ? end - name : 0);
    return matches_any(runtime_modules, module);
}

bool name_is_runtime(const char *function, const char *module)
{
    if ((module && matches_any(runtime_modules, module)) || names_runtime_module(function))
        return true;
    const char *tick = strchr(function, '`');
    CLEANUP(free_ptr) char *copy = mem_strdup(tick ? tick + 1 : function);
    char *name = copy, *line = text_ends_with(name, ")") ? strstr(name, " (") : NULL;
    if (line)
        *line = '\0';
    if (matches_any(runtime_functions, name))
        return true;
    // The label of a system call, "[futex]".
    if (*name == '[' && text_ends_with(name, "]"))
        *strrchr(++name, ']') = '\0';
    // A Go package or a method may share a libc function's name.
    bool is_clone = strstr(name, ".constprop") || strstr(name, ".isra") || strstr(name, ".part");
    return (is_clone || !strpbrk(name, ".:")) && matches_any(libc_functions, libc_name(name));
}

// The standard library's inlined functions may bear a bare name, such as "lock" or "wait<...>".
static bool is_from_runtime_source(const struct profile *profile, const struct frame *frame)
{
    const char *file = profile_text(profile, frame->file);
    return strstr(file, "/include/c++/") || text_starts_with(file, "/rustc/");
}

bool frame_is_runtime(const struct profile *profile, const struct frame *frame)
{
    if (frame->kind == FRAME_SYSCALL || frame->kind == FRAME_KERNEL ||
        is_from_runtime_source(profile, frame))
        return true;
    return frame->kind != FRAME_LABEL &&
           name_is_runtime(profile_text(profile, frame->name),
                           profile_text(profile, profile->modules.data[frame->module].name));
}

static bool is_caller(const struct profile *profile, const struct frame *frame)
{
    return frame->kind != FRAME_LABEL && !frame_is_runtime(profile, frame);
}

stack_id stack_outside_runtime(const struct profile *profile, stack_id stack)
{
    for (stack_id at = stack; at; at = profile_parent(profile, at))
        if (is_caller(profile, profile_leaf(profile, at)))
            return at;
    return stack;
}

stack_id *stacks_outside_runtime(const struct profile *profile)
{
    CLEANUP(free_ptr) bool *callers = mem_zeroed(profile->frames.len, sizeof(*callers));
    for (frame_id id = 1; id < profile->frames.len; id++)
        callers[id] = is_caller(profile, &profile->frames.data[id]);
    stack_id *outside = mem_zeroed(profile->stacks.len, sizeof(*outside));
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        struct stack_node node = profile->stacks.data[id];
        outside[id] = callers[node.frame] ? id : outside[node.parent];
    }
    for (stack_id id = 1; id < profile->stacks.len; id++)
        outside[id] = outside[id] ?: id;
    return outside;
}
