// The small files in /proc/PID/task/TID that a look reads, kept open while descriptors last.
//
// An open file stays with its thread, and an open folder with its process, so neither can be fooled
// by an id that is given out again.
#pragma once

#include "collapse/base/notes.h"
#include "pmp/proc/procfs.h"

// What the threads of all processes share.
struct file_budget {
    long spare; // descriptors
    struct notes *notes;
};

// A process's /proc/PID/task.
struct threads_folder {
    int fd;
    struct file_budget *budget;
    bool has_lost_thread; // set when one is found to be gone; the owner clears it
};

enum thread_file {
    FILE_SCHEDSTAT,
    FILE_STAT,
    FILE_SYSCALL,
    FILE_CHILDREN,
    FILE_IO,
    FILE_SCHED,
    THREAD_FILE_COUNT
};

struct thread_files {
    struct threads_folder *folder;
    pid_t tid;
    int fds[THREAD_FILE_COUNT]; // -1 where not kept open
    bool keeps_all;             // otherwise only schedstat, which is all that a sleeper needs
    bool is_gone;               // a read has shown that
};

void thread_files_init(struct thread_files *files, struct threads_folder *folder, pid_t tid);
void thread_files_deinit(struct thread_files *files);

// Whether to keep all open from now on, or to close all but schedstat.
void thread_files_keep_all(struct thread_files *files, bool keeps_all);

// These leave errno set when they fail.
bool thread_files_read_schedstat(struct thread_files *files, struct proc_schedstat *schedstat);
bool thread_files_read_stat(struct thread_files *files, struct proc_stat *stat);
bool thread_files_read_call(struct thread_files *files, struct proc_syscall *call);
bool thread_files_read_sched(struct thread_files *files, struct proc_sched *sched);
// Empty where the kernel lacks the file.
void thread_files_read_children(struct thread_files *files, char *list, size_t size);
// A number that grows whenever one of its reads or writes returns; 0 if unknown.
uint64_t thread_files_read_io_count(struct thread_files *files);
// These three read its status file, which is never kept open. They give zeros if they cannot.
struct proc_signals thread_files_read_signals(struct thread_files *files);
uint64_t thread_files_read_status(struct thread_files *files, const char *field);
uint64_t thread_files_read_switches(struct thread_files *files); // the voluntary ones

// Some kernels and sandboxes lack the schedstat and syscall files, or fill them with zeros.
bool thread_files_are_complete(void);
