// The steps of hang_examine, shared by the files of this folder and by nothing else.
//
// Whatever reads a target's memory, arguments or files must run inside guard_run.
#pragma once

#include "pmp/hang/hang.h"

// roster.c: processes and threads, each read from /proc when first asked for. NULL if it is gone.
struct hang_process *roster_process(struct hang *hang, pid_t pid);
struct hang_thread *roster_thread(struct hang *hang, pid_t pid, pid_t tid);
int64_t roster_cpu_ns(pid_t pid);
// NULL for a holder that is no one thread.
struct hang_thread *roster_find(const struct hang *hang, struct holder holder);
// The live thread that the process itself knows by that id, or 0.
pid_t roster_outer_tid(struct hang_process *process, pid_t inner_tid);
// Makes a whole process a holder.
void roster_add_holder(struct hang *hang, struct wait *wait, pid_t pid);
// The call that a thread is in now, with restart_syscall seen through.
bool roster_read_call(const struct hang_thread *thread, struct proc_syscall *call);

// activity.c: sets the thread's stack and activity from its runs in the named profile.
void activity_judge(const struct hang *hang, struct hang_thread *thread, const struct thread *runs,
                    const struct thread_view *view);

// wait.c: decodes `thread->blocked` into an empty wait, as far as that needs no other process.
void wait_read(struct hang *hang, const struct hang_thread *thread, struct wait *wait);
// For a call that has returned since: what its arguments pointed to may be anything by now.
void wait_forget_memory(const struct hang_thread *thread, struct wait *wait);
// Adds the holders that only a look at other processes can find.
void wait_find_holders(struct hang *hang, const struct hang_thread *thread, struct wait *wait);

// timeout.c
void timeout_read(const struct hang_thread *thread, struct wait *wait);
// Whether `is_timed` being false means that the wait has no timeout.
bool timeout_is_visible(const struct hang_thread *thread);

// glibc_lock.c: recognises a lock, or a join, by the memory around a futex.
void glibc_lock_read(struct hang *hang, const struct hang_thread *thread, struct wait *wait);

// futex.c: lets the thread's frames confirm or overrule that, and words it. `symbol` may be NULL.
void futex_classify(const struct hang *hang, struct hang_thread *thread);
void futex_describe(struct wait *wait, const char *symbol);

// descriptor.c: waits on one descriptor or on several, and in open. False for other calls.
bool descriptor_read_wait(struct hang *hang, const struct hang_thread *thread, struct wait *wait);
typedef VEC(int) fd_list;
// The descriptors that a read, a write or a poll waits on.
void descriptor_list(const struct hang_thread *thread, fd_list *fds);

// peers.c
void peers_of_pipes(struct hang *hang, const struct hang_thread *thread, struct wait *wait);
void peers_of_file_lock(struct hang *hang, const struct hang_thread *thread, struct wait *wait);
void peers_of_parent(struct hang *hang, const struct hang_thread *thread, struct wait *wait);

// deadlock.c: fills `hang->deadlocks` with what a second look confirms.
void deadlocks_find(struct hang *hang);

// stack.c
// Whether the leaf lies outside libc and the language's runtime.
bool stack_is_programs(const struct profile *profile, stack_id stack);
// The innermost frame outside libc and the runtime; failing that, the most telling one.
stack_id stack_head(const struct profile *profile, stack_id stack);
// The frame of the real function into which the stack's leaf is inlined, or the leaf itself.
stack_id stack_real_frame(const struct profile *profile, stack_id stack);
const char *stack_function(const struct profile *profile, stack_id stack);
bool stack_is_truncated(const struct profile *profile, stack_id stack);

// group.c, verdict.c
void groups_make(struct hang *hang);
void verdict_make(struct hang *hang);

// Reads all of `size` bytes through the guard.
bool thread_read(const struct hang_thread *thread, uint64_t addr, void *buffer, size_t size);
