#include "pmp/proc/procfs.h"

#include "collapse/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

struct error *proc_check(void)
{
    char self[32] = "";
    if (readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid())
        return NULL;
    return error_new("/proc is not mounted, or belongs to another pid namespace; "
                     "mount one with: mount -t proc proc /proc");
}

static int open_formatted(const char *fmt, va_list args) PRINTF_LIKE(1, 0);
static int open_formatted(const char *fmt, va_list args)
{
    char path[128];
    vsnprintf(path, sizeof(path), fmt, args);
    return open(path, O_RDONLY | O_CLOEXEC);
}

#define OPEN_FROM_ARGUMENTS(fd, fmt)    \
    do {                                \
        va_list args;                   \
        va_start(args, fmt);            \
        fd = open_formatted(fmt, args); \
        va_end(args);                   \
    } while (0)

int proc_open(const char *fmt, ...)
{
    int fd;
    OPEN_FROM_ARGUMENTS(fd, fmt);
    return fd;
}

static ssize_t read_at(int fd, off_t offset, char *buffer, size_t size)
{
    ssize_t got = fd < 0 ? -1 : pread(fd, buffer, size - 1, offset);
    buffer[got > 0 ? got : 0] = '\0';
    return got;
}

// A user can be in thousands of groups, and the signals and the seccomp filter come after them.
static bool drop_groups(int fd, char *buffer, size_t size)
{
    char *groups = strstr(buffer, "\nGroups:"), *rest;
    if (!groups)
        return true;
    groups++;
    size_t room = size - (groups - buffer);
    off_t offset = (off_t)size - 1;
    for (ssize_t got; !(rest = strchr(groups, '\n')); offset += got)
        if ((got = read_at(fd, offset, groups, room)) <= 0)
            return false;
    size_t kept = strlen(rest + 1);
    memmove(groups, rest + 1, kept);
    return read_at(fd, offset, groups + kept, room - kept) >= 0;
}

bool proc_reread(int fd, char *buffer, size_t size)
{
    ssize_t got = read_at(fd, 0, buffer, size);
    return got == (ssize_t)size - 1 ? drop_groups(fd, buffer, size) : got >= 0;
}

bool proc_read(char *buffer, size_t size, const char *fmt, ...)
{
    CLEANUP(close_fd) int fd = -1;
    OPEN_FROM_ARGUMENTS(fd, fmt);
    return proc_reread(fd, buffer, size);
}

bool proc_read_all(struct text *text, size_t limit, const char *fmt, ...)
{
    CLEANUP(close_fd) int fd = -1;
    OPEN_FROM_ARGUMENTS(fd, fmt);
    text_clear(text);
    ssize_t got = -1;
    char chunk[8192];
    while (fd >= 0 && text->len < limit && (got = read(fd, chunk, sizeof(chunk))) > 0)
        text_append(text, chunk, (size_t)got < limit - text->len ? (size_t)got : limit - text->len);
    return got >= 0;
}

bool proc_errno_is_gone(void)
{
    return errno == ESRCH || errno == ENOENT;
}

bool proc_list_ids(int dir_fd, pid_list *ids)
{
    ids->len = 0;
    if (lseek(dir_fd, 0, SEEK_SET) < 0)
        return false;
    _Alignas(struct dirent64) char entries[1 << 15];
    ssize_t size;
    while ((size = getdents64(dir_fd, entries, sizeof(entries))) > 0) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
            if (id > 0)
                vec_push(ids, id);
            at += entry->d_reclen;
        }
    }
    return size == 0;
}

bool proc_list_processes(pid_list *pids)
{
    CLEANUP(close_fd) int proc = proc_open("/proc");
    return proc_list_ids(proc, pids);
}

// strtoull takes as long as the kernel needs to write the file.
static uint64_t next_decimal(const char **at)
{
    const char *digit = *at + (**at == ' ');
    bool negative = *digit == '-';
    uint64_t value = 0;
    for (digit += negative; *digit >= '0' && *digit <= '9'; digit++)
        value = value * 10 + (*digit - '0');
    *at = digit;
    return negative ? -value : value;
}

// Before Linux 5.12 they were no threads of the process, and their flag has meant other things,
// such as that a thread of QEMU's is running its guest.
static bool has_io_workers(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.12") >= 0;
}

bool proc_parse_stat(const char *text, struct proc_stat *stat)
{
    // Fields are numbered as in proc(5), and flags as in the kernel's sched.h.
    enum {
        PPID = 4,
        FLAGS = 9,
        CHILDREN_FAULTS = 11,
        USER_TIME = 14,
        SYSTEM_TIME = 15,
        THREADS = 20,
        START = 22,
        STACK = 28,
        EXIT_SIGNAL = 38,
        CPU = 39
    };
    enum {
        EXITING = 0x4,
        IO_WORKER = 0x10,
        FORKED_NO_EXEC = 0x40,
        SIGNALED = 0x400,
        KERNEL_THREAD = 0x200000
    };
    // The name may hold anything, parentheses included.
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || !close[1] || !close[2])
        return false;
    uint64_t fields[CPU + 1];
    const char *at = close + 3;
    for (int i = PPID; i <= CPU; i++)
        fields[i] = next_decimal(&at);
    *stat = (struct proc_stat){
        .state = close[2],
        .parent = (pid_t)fields[PPID],
        .thread_count = (long)fields[THREADS],
        .start_ticks = fields[START],
        .children_faults = fields[CHILDREN_FAULTS],
        .initial_sp = fields[STACK],
        .cpu_time = {fields[USER_TIME], fields[SYSTEM_TIME]},
        .cpu = (int)fields[CPU],
        .exit_status = close[2] == 'Z' ? (int)strtol(strrchr(close, ' ') ?: "", NULL, 10) : 0,
        .is_thread = (int)fields[EXIT_SIGNAL] < 0,
        .ends_silently = !fields[EXIT_SIGNAL],
        .is_kernel_thread = fields[FLAGS] & KERNEL_THREAD,
        .is_io_worker = (fields[FLAGS] & IO_WORKER) && has_io_workers(),
        .is_exiting = fields[FLAGS] & EXITING,
        .is_dying = fields[FLAGS] & SIGNALED,
        .has_not_execed = fields[FLAGS] & FORKED_NO_EXEC,
    };
    size_t len = close - open - 1;
    memcpy(stat->name, open + 1, len < PROC_NAME_SIZE ? len : PROC_NAME_SIZE - 1);
    return true;
}

bool proc_read_thread_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
    char text[PROC_STAT_SIZE];
    return proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) &&
           proc_parse_stat(text, stat);
}

bool proc_read_stat(pid_t id, struct proc_stat *stat)
{
    // The file under /proc/PID/task does not add up every thread, as the one above it does.
    return proc_read_thread_stat(id, id, stat);
}

enum thread_state proc_stat_state(const struct proc_stat *stat)
{
    switch (stat->state) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_DISK;
    case 'T':
    case 't':
        return STATE_STOPPED;
    default:
        return STATE_SLEEPING;
    }
}

bool proc_parse_schedstat(const char *text, struct proc_schedstat *schedstat)
{
    schedstat->run_ns = next_decimal(&text);
    schedstat->wait_ns = next_decimal(&text);
    schedstat->times_scheduled = next_decimal(&text);
    return *text == '\n';
}

// A row is a name, a colon and milliseconds with six decimals.
static bool parse_sched_row(const char *rows, const char *name, int64_t *ns)
{
    const char *row = strstr(rows, name), *colon = row ? strchr(row, ':') : NULL;
    if (!colon)
        return false;
    char *point;
    uint64_t ms = strtoull(colon + 1, &point, 10);
    if (*point != '.')
        return false;
    *ns = (int64_t)(ms * NS_PER_MS + strtoull(point + 1, NULL, 10));
    return true;
}

bool proc_parse_sched(const char *text, struct proc_sched *sched)
{
    // The heading has the thread's name, which may hold anything but is shorter than this rule.
    const char *rows = strstr(text, "\n--------------------");
    return rows && parse_sched_row(rows, "\nse.exec_start ", &sched->ran_until_ns) &&
           parse_sched_row(rows, "\nse.sum_exec_runtime ", &sched->run_ns);
}

bool proc_parse_syscall(const char *text, struct proc_syscall *syscall)
{
    *syscall = (struct proc_syscall){.is_running = text[0] == 'r', .call.number = -1};
    if (syscall->is_running)
        return true;
    char *at;
    long number = strtol(text, &at, 10);
    syscall->call.number = number < 0 ? -1 : number;
    for (int i = 0; number >= 0 && i < SYSCALL_ARGUMENTS; i++)
        syscall->call.arguments[i] = strtoull(at, &at, 16);
    syscall->sp = strtoull(at, &at, 16);
    syscall->pc = strtoull(at, &at, 16);
    return at != text && *at == '\n';
}

const char *proc_field(const char *text, const char *name)
{
    size_t len = strlen(name);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, name, len) == 0 && line[len] == ':')
            return line + len + 1 + strspn(line + len + 1, " \t");
    }
    return "";
}

static uint64_t signal_set(const char *status, const char *name)
{
    return strtoull(proc_field(status, name), NULL, 16);
}

struct proc_signals proc_parse_signals(const char *status)
{
    uint64_t ignored_by_default =
        signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
    return (struct proc_signals){
        .pending = signal_set(status, "SigPnd") | signal_set(status, "ShdPnd"),
        .blocked = signal_set(status, "SigBlk"),
        .caught = signal_set(status, "SigCgt"),
        .without_effect =
            signal_set(status, "SigIgn") | (ignored_by_default & ~signal_set(status, "SigCgt")),
    };
}

bool proc_read_signals(pid_t tid, struct proc_signals *signals)
{
    char status[PROC_STATUS_SIZE];
    bool is_read = proc_read(status, sizeof(status), "/proc/%d/task/%d/status", tid, tid);
    *signals = is_read ? proc_parse_signals(status) : (struct proc_signals){0};
    return is_read;
}

int proc_namespace_level(const char *status)
{
    int level = 0;
    for (const char *at = proc_field(status, "NSpid"); *at && *at != '\n'; at++)
        level += *at == '\t';
    return level;
}

pid_t proc_id_at_level(const char *status, const char *field, int level)
{
    char *at = (char *)proc_field(status, field);
    pid_t id = (pid_t)strtol(at, &at, 10);
    for (int i = 0; i < level; i++)
        id = *at == '\t' ? (pid_t)strtol(at, &at, 10) : 0;
    return id;
}

pid_t proc_inner_id(const char *status)
{
    return proc_id_at_level(status, "NSpid", proc_namespace_level(status))
               ?: proc_id_at_level(status, "Pid", 0);
}

bool proc_read_command(pid_t pid, struct text *command)
{
    enum { LONGEST = 4096 };
    if (!proc_read_all(command, LONGEST, "/proc/%d/cmdline", pid))
        return false;
    for (size_t i = 0; i < command->len; i++)
        if (!command->data[i])
            command->data[i] = ' ';
    while (command->len && command->data[command->len - 1] == ' ')
        command->data[--command->len] = '\0';
    return command->len;
}

void proc_read_kernel_stack(pid_t pid, pid_t tid, struct text *names)
{
    char text[8192];
    text_clear(names);
    // Lines read "[<0>] do_futex+0x12/0x1d0".
    proc_read(text, sizeof(text), "/proc/%d/task/%d/stack", pid, tid);
    for (const char *at = text; (at = strstr(at, ">] "));) {
        at += 3;
        text_append(names, at, strcspn(at, "+.\n"));
        text_append(names, "", 1);
    }
    if (!names->len && proc_read(text, sizeof(text), "/proc/%d/task/%d/wchan", pid, tid) &&
        text[0] && text[0] != '0') {
        text_append(names, text, strcspn(text, ".\n"));
        text_append(names, "", 1);
    }
}
