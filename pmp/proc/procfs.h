// Reads and parses the small files under /proc.
//
// A thread can vanish at any moment, so a failed read is no error: it gives false, with errno set.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/text.h"
#include "collapse/base/vec.h"
#include "collapse/profile/profile.h"
#include "pmp/arch/syscall.h"

#include <sys/types.h>

// Fails unless /proc is mounted and numbers processes as pmp's own system calls do.
MUST_USE struct error *proc_check(void);

// Opens the path that the format gives, read-only.
int proc_open(const char *fmt, ...) PRINTF_LIKE(1, 2);
// Reads a file of one record from its start, and ends it with a NUL. A status file that does not
// fit loses its list of groups.
bool proc_reread(int fd, char *buffer, size_t size);
bool proc_read(char *buffer, size_t size, const char *fmt, ...) PRINTF_LIKE(3, 4);
// Replaces `text` with a file of any number of records, cut at `limit` bytes.
bool proc_read_all(struct text *text, size_t limit, const char *fmt, ...) PRINTF_LIKE(3, 4);
// Whether errno says that the thread no longer exists.
bool proc_errno_is_gone(void);

typedef VEC(pid_t) pid_list;
// Replaces `ids` with the numbered entries of an open directory: /proc, or /proc/PID/task.
bool proc_list_ids(int dir_fd, pid_list *ids);
bool proc_list_processes(pid_list *pids);

enum { PROC_NAME_SIZE = 64, PROC_STAT_SIZE = 1024, PROC_STATUS_SIZE = 8192 };
enum { PROC_SCHEDSTAT_SIZE = 80, PROC_SCHED_SIZE = 768 };

// In clock ticks. The kernel divides a thread's time between the two by sampling.
struct proc_cpu_time {
    uint64_t user, system;
};

struct proc_stat {
    char name[PROC_NAME_SIZE];
    char state; // R, S, D, T, t, Z, ...
    pid_t parent;
    long thread_count;
    uint64_t start_ticks;     // since boot
    uint64_t children_faults; // it grows whenever the process has waited for a child
    uint64_t initial_sp;      // of the process; 0 without permission
    struct proc_cpu_time cpu_time;
    int cpu;
    int exit_status;    // of a zombie, as waitpid gives it; 0 without permission
    bool is_thread;     // not the leader of its process
    bool ends_silently; // a process whose parent will get no signal
    bool is_kernel_thread;
    bool is_io_worker; // the kernel's helper for io_uring: it never runs the program's code
    bool is_exiting;
    bool is_dying;       // of a signal; it may be writing a core file
    bool has_not_execed; // since it was forked
};

bool proc_parse_stat(const char *text, struct proc_stat *stat);
bool proc_read_stat(pid_t id, struct proc_stat *stat);
// Quicker for many threads, since the kernel need not make a folder in /proc for each.
bool proc_read_thread_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

static inline bool proc_stat_is_dead(const struct proc_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

// Whether a process has exited, given its leader's stat. The leader can die before the others,
// and one that another thread's exec has just replaced counts no threads at all.
static inline bool proc_stat_has_exited(const struct proc_stat *leader)
{
    return proc_stat_is_dead(leader) && leader->thread_count == 1;
}

enum thread_state proc_stat_state(const struct proc_stat *stat);

// Stopping for pmp and going back to sleep are a voluntary switch each.
enum { SWITCHES_FOR_A_STOP = 2 };

// It does not change while a thread stays off the CPU.
struct proc_schedstat {
    uint64_t run_ns, wait_ns, times_scheduled;
};

static inline bool proc_schedstat_equal(struct proc_schedstat a, struct proc_schedstat b)
{
    return a.run_ns == b.run_ns && a.wait_ns == b.wait_ns && a.times_scheduled == b.times_scheduled;
}

bool proc_parse_schedstat(const char *text, struct proc_schedstat *schedstat);

// The start of a thread's sched file, which kernels before 6.15 have only with CONFIG_SCHED_DEBUG.
struct proc_sched {
    // When its run time was last brought up to date, as it is whenever it gets or leaves a CPU.
    // Each CPU has its own clock for this.
    int64_t ran_until_ns;
    int64_t run_ns;
};

bool proc_parse_sched(const char *text, struct proc_sched *sched);

struct proc_syscall {
    bool is_running; // then nothing else is known
    struct syscall call;
    uint64_t sp, pc;
};

bool proc_parse_syscall(const char *text, struct proc_syscall *syscall);

// The text after "NAME:" and its blanks in a status or fdinfo file, up to the file's end; or "".
const char *proc_field(const char *text, const char *name);
// A thread's signals, each set with a signal_bit for each.
struct proc_signals {
    uint64_t pending, blocked, caught;
    uint64_t without_effect; // ignored, by the program's choice or by default
};

static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

struct proc_signals proc_parse_signals(const char *status);
// False, with empty sets, if the thread's status cannot be read.
bool proc_read_signals(pid_t tid, struct proc_signals *signals);

// How many pid namespaces below pmp's a thread's own is, from its status file.
int proc_namespace_level(const char *status);
// The id that a field such as "NSpid" gives for the namespace at that level; or 0.
pid_t proc_id_at_level(const char *status, const char *field, int level);
// The id that a thread has in its own pid namespace; or 0.
pid_t proc_inner_id(const char *status);

static inline bool proc_status_is_nested(const char *status)
{
    return proc_namespace_level(status) > 0;
}

// Replaces `command` with the arguments, joined by spaces.
bool proc_read_command(pid_t pid, struct text *command);

// Replaces `names` with a blocked thread's kernel functions, innermost first and each ended by a
// NUL. Without the right to see those it gives the wait channel, if any.
void proc_read_kernel_stack(pid_t pid, pid_t tid, struct text *names);
