// Reads processes and threads from /proc into a snapshot's rows, each when first asked for.
// Call these inside guard_run. Adding a row may move the others of its table.
#pragma once

#include "pmp/hang/snapshot.h"

// NULL if it is gone.
struct snapshot_process *process_read(struct snapshot *snapshot, pid_t pid);
// Reads again what can change: its threads' count, its state and the signals that it catches.
void process_refresh(struct snapshot_process *process);
// As process_read, for a thread and its process. It does not read the thread's call.
struct snapshot_thread *thread_read(struct snapshot *snapshot, pid_t pid, pid_t tid);

// The call that the thread is in now, with restart_syscall seen through.
bool thread_read_call(const struct snapshot_thread *thread, struct proc_syscall *call);

// The CPU time of all its threads, or -1.
int64_t process_cpu_ns(pid_t pid);

// Makes a whole process one of the holders, unless it is one already or is gone.
void process_add_as_holder(struct snapshot *snapshot, pid_t pid, holder_list *holders);
