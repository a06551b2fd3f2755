#include "pmp/sample/thread_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void thread_files_init(struct thread_files *files, struct threads_folder *folder, pid_t tid)
{
    *files = (struct thread_files){.folder = folder, .tid = tid};
    for (enum thread_file file = 0; file < THREAD_FILE_COUNT; file++)
        files->fds[file] = -1;
}

static void close_file(struct thread_files *files, enum thread_file file)
{
    files->folder->budget->spare += files->fds[file] >= 0;
    close_fd(&files->fds[file]);
}

void thread_files_deinit(struct thread_files *files)
{
    for (enum thread_file file = 0; file < THREAD_FILE_COUNT; file++)
        close_file(files, file);
}

void thread_files_keep_all(struct thread_files *files, bool keeps_all)
{
    files->keeps_all = keeps_all;
    for (enum thread_file file = FILE_SCHEDSTAT + 1; !keeps_all && file < THREAD_FILE_COUNT; file++)
        close_file(files, file);
}

static int open_file(const struct thread_files *files, const char *name)
{
    char path[32];
    snprintf(path, sizeof(path), "%d/%s", files->tid, name);
    return openat(files->folder->fd, path, O_RDONLY | O_CLOEXEC);
}

static void note_failure(struct thread_files *files)
{
    files->is_gone |= proc_errno_is_gone();
    files->folder->has_lost_thread |= files->is_gone;
}

static bool read_file(struct thread_files *files, enum thread_file file, char *text, size_t size)
{
    static const char *const names[THREAD_FILE_COUNT] = {"schedstat", "stat", "syscall",
                                                         "children",  "io",   "sched"};
    struct file_budget *budget = files->folder->budget;
    CLEANUP(close_fd) int passing = -1;
    if (files->fds[file] < 0) {
        bool keeps = budget->spare > 0 && (file == FILE_SCHEDSTAT || files->keeps_all);
        *(keeps ? &files->fds[file] : &passing) = open_file(files, names[file]);
        budget->spare -= files->fds[file] >= 0;
    }
    if (proc_reread(passing >= 0 ? passing : files->fds[file], text, size))
        return true;
    // A kernel can be built without these.
    if (file == FILE_CHILDREN || file == FILE_IO || file == FILE_SCHED)
        return false;
    if (errno == EMFILE || errno == ENFILE)
        notes_add(budget->notes, "too many open files, so some threads count as lost; raise the "
                                 "hard limit (ulimit -Hn)");
    note_failure(files);
    return false;
}

bool thread_files_read_schedstat(struct thread_files *files, struct proc_schedstat *schedstat)
{
    char text[PROC_SCHEDSTAT_SIZE];
    return read_file(files, FILE_SCHEDSTAT, text, sizeof(text)) &&
           proc_parse_schedstat(text, schedstat);
}

bool thread_files_read_stat(struct thread_files *files, struct proc_stat *stat)
{
    char text[PROC_STAT_SIZE];
    if (!read_file(files, FILE_STAT, text, sizeof(text)))
        return false;
    if (strtol(text, NULL, 10) == files->tid)
        return proc_parse_stat(text, stat);
    // A file that is opened just as its thread takes the leader's id, in an exec, is the leader's
    // for good.
    errno = ESRCH;
    note_failure(files);
    return false;
}

bool thread_files_read_call(struct thread_files *files, struct proc_syscall *call)
{
    char text[256];
    errno = 0;
    return read_file(files, FILE_SYSCALL, text, sizeof(text)) && proc_parse_syscall(text, call);
}

bool thread_files_read_sched(struct thread_files *files, struct proc_sched *sched)
{
    char text[PROC_SCHED_SIZE];
    return read_file(files, FILE_SCHED, text, sizeof(text)) && proc_parse_sched(text, sched);
}

void thread_files_read_children(struct thread_files *files, char *list, size_t size)
{
    read_file(files, FILE_CHILDREN, list, size);
}

uint64_t thread_files_read_io_count(struct thread_files *files)
{
    char text[256];
    if (!read_file(files, FILE_IO, text, sizeof(text)) || !*proc_field(text, "syscr"))
        return 0;
    uint64_t calls = strtoull(proc_field(text, "syscr"), NULL, 10) +
                     strtoull(proc_field(text, "syscw"), NULL, 10);
    return calls + 1;
}

static void read_status(const struct thread_files *files, char *status)
{
    CLEANUP(close_fd) int fd = open_file(files, "status");
    proc_reread(fd, status, PROC_STATUS_SIZE);
}

struct proc_signals thread_files_read_signals(struct thread_files *files)
{
    char status[PROC_STATUS_SIZE];
    read_status(files, status);
    return *status ? proc_parse_signals(status) : (struct proc_signals){0};
}

uint64_t thread_files_read_status(struct thread_files *files, const char *field)
{
    char status[PROC_STATUS_SIZE];
    read_status(files, status);
    return strtoull(proc_field(status, field), NULL, 10);
}

uint64_t thread_files_read_switches(struct thread_files *files)
{
    return thread_files_read_status(files, "voluntary_ctxt_switches");
}

bool thread_files_are_complete(void)
{
    char text[256];
    struct proc_schedstat schedstat;
    struct proc_syscall call;
    return proc_read(text, sizeof(text), "/proc/self/task/%d/schedstat", gettid()) &&
           proc_parse_schedstat(text, &schedstat) && schedstat.times_scheduled &&
           proc_read(text, sizeof(text), "/proc/self/task/%d/syscall", gettid()) &&
           proc_parse_syscall(text, &call);
}
