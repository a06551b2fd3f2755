// peers MODE ID HZ SECONDS: the plain ways of sampling, to compare pmp with.
//   floor     seize thread ID, copy its registers and 8 KiB of stack, and detach
//   libunwind the same, but walk the stack through libunwind-ptrace instead of copying it
//   scan      read the schedstat of every thread of process ID, through descriptors kept open
#include "tests/targets/target.h"

#include <dirent.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { MOST_THREADS = 16000 };
static int schedstats[MOST_THREADS], thread_count;

static void copy_stack(pid_t tid)
{
    static char copy[8192];
    struct user_regs_struct registers;
    CHECK(ptrace(PTRACE_GETREGS, tid, 0, &registers) == 0);
    struct iovec local = {copy, sizeof(copy)}, remote = {(void *)registers.rsp, sizeof(copy)};
    CHECK(process_vm_readv(tid, &local, 1, &remote, 1, 0) > 0);
}

static void walk_stack(pid_t tid)
{
    static unw_addr_space_t space;
    static void *context;
    if (!space) {
        space = unw_create_addr_space(&_UPT_accessors, 0);
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
        context = _UPT_create(tid);
    }
    unw_cursor_t cursor;
    CHECK(unw_init_remote(&cursor, space, context) == 0);
    for (int depth = 0; depth < 100 && unw_step(&cursor) > 0; depth++) {
    }
}

static void hold(pid_t tid, void (*sample)(pid_t))
{
    CHECK(ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0);
    CHECK(waitpid(tid, NULL, __WALL) == tid);
    sample(tid);
    CHECK(ptrace(PTRACE_DETACH, tid, 0, 0) == 0);
}

static void open_schedstats(pid_t pid)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    char path[300];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    CHECK(tasks);
    for (struct dirent *entry; (entry = readdir(tasks)) && thread_count < MOST_THREADS;) {
        snprintf(path, sizeof(path), "%s/schedstat", entry->d_name);
        if (entry->d_name[0] != '.')
            schedstats[thread_count++] = openat(dirfd(tasks), path, O_RDONLY);
    }
    closedir(tasks);
}

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    pid_t id = (pid_t)argument_or(argc, argv, 2, 0);
    long rate = argument_or(argc, argv, 3, 0), ticks = rate * argument_or(argc, argv, 4, 0);
    if (strcmp(argv[1], "scan") == 0)
        open_schedstats(id);
    int64_t start_ns = now_ns();
    for (long tick = 1; tick <= ticks; tick++) {
        int64_t due_ns = start_ns + tick * 1000000000 / rate;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due_ns / 1000000000, due_ns % 1000000000}, NULL);
        char text[80];
        for (int i = 0; i < thread_count; i++)
            CHECK(pread(schedstats[i], text, sizeof(text), 0) > 0);
        if (!thread_count)
            hold(id, strcmp(argv[1], "floor") == 0 ? copy_stack : walk_stack);
    }
    return 0;
}
