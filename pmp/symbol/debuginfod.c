#include "pmp/symbol/debuginfod.h"

#include "collapse/base/clock.h"
#include "pmp/proc/procfs.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/target/safe_open.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_LIMIT_S = 60, MAX_LIMIT_S = 86400, EXIT_NOT_FOUND = 127 };

// More than a century, which can still be added to the time.
static const int64_t no_limit_ns = INT64_MAX / 2;

int64_t debuginfod_time_limit_ns(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS") ?: "", *limit = getenv("DEBUGINFOD_MAXTIME") ?: "";
    if (!urls[strspn(urls, " ")])
        return 0;
    char *end;
    long seconds = strtol(limit, &end, 10);
    if (!seconds && end != limit && !*end)
        return no_limit_ns;
    return NS_PER_S * (seconds <= 0            ? DEFAULT_LIMIT_S
                       : seconds < MAX_LIMIT_S ? seconds
                                               : MAX_LIMIT_S);
}

static sigset_t cancelling_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return set;
}

// `kind` is "debuginfo" or "executable".
__attribute__((noreturn)) static void run_client(const char *kind, const char *build_id, int out_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    // The terminal's keys would end it with its partial file in place, or stop it while pmp waits.
    sigset_t blocked = cancelling_signals();
    sigaddset(&blocked, SIGQUIT);
    sigaddset(&blocked, SIGTSTP);
    sigaddset(&blocked, SIGTTIN);
    sigaddset(&blocked, SIGTTOU);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    // The client's own limit would race with ours, and have the file remembered as missing.
    unsetenv("DEBUGINFOD_MAXTIME");
    dup2(out_fd, STDOUT_FILENO);
    execlp("debuginfod-find", "debuginfod-find", kind, build_id, NULL);
    _exit(EXIT_NOT_FOUND);
}

// Reads a line of text to the end of the input. Returns false if the deadline or a cancelling
// signal comes first.
static bool read_line_by(int fd, int64_t deadline_ns, char *line, size_t size)
{
    sigset_t cancelling = cancelling_signals();
    CLEANUP(close_fd) int signal_fd = signalfd(-1, &cancelling, SFD_CLOEXEC);
    struct pollfd sources[] = {{fd, POLLIN, 0}, {signal_fd, POLLIN, 0}};
    for (size_t len = 0;;) {
        struct timespec left = timespec_from_ns(deadline_ns - clock_now_ns());
        if (ppoll(sources, ARRAY_LEN(sources), &left, NULL) <= 0 || !sources[0].revents)
            return false;
        ssize_t got = read(fd, line + len, size - 1 - len);
        if (got <= 0) {
            line[len] = '\0';
            line[strcspn(line, "\n")] = '\0';
            return true;
        }
        len += got;
    }
}

// The client downloads into CACHE/BUILD_ID/KIND.XXXXXX, and no signal makes it remove that.
// Its descriptors tell its own file from that of another program's download.
static void cancel_client(pid_t pid, const char *kind, const char *build_id)
{
    // Or it could create the file just after the search.
    kill(pid, SIGSTOP);
    waitid(P_PID, pid, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
    CLEANUP(free_ptr) char *pattern = mem_printf("*/%s/%s.??????", build_id, kind);
    CLEANUP(close_fd) int folder = proc_open("/proc/%d/fd", pid);
    CLEANUP(vec_deinit) pid_list fds = {0};
    proc_list_ids(folder, &fds);
    vec_each(fd, &fds) {
        char name[16], path[PATH_MAX] = "";
        snprintf(name, sizeof(name), "%d", *fd);
        if (readlinkat(folder, name, path, sizeof(path) - 1) > 0 && fnmatch(pattern, path, 0) == 0)
            unlink(path);
    }
    kill(pid, SIGKILL);
}

static int download(const char *kind, const char *build_id, int64_t deadline_ns,
                    struct notes *notes)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    CLEANUP(close_fd) int in = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        run_client(kind, build_id, ends[1]);
    close(ends[1]);
    if (pid < 0)
        return -1;

    char path[PATH_MAX];
    bool is_done = read_line_by(in, deadline_ns, path, sizeof(path));
    if (!is_done)
        cancel_client(pid, kind, build_id);
    if (clock_now_ns() >= deadline_ns)
        notes_add(notes,
                  "gave up on debuginfod after %d s, so some names may be missing; "
                  "DEBUGINFOD_MAXTIME sets the limit",
                  (int)(debuginfod_time_limit_ns() / NS_PER_S));
    int status = 0;
    waitpid(pid, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND)
        notes_add(notes, "DEBUGINFOD_URLS is set, but debuginfod-find is not installed");
    int fd = is_done && *path ? safe_open(AT_FDCWD, path) : -1;
    if (fd >= 0 && !file_has_build_id(fd, build_id))
        close_fd(&fd);
    return fd;
}

static int fetch(const char *kind, const char *build_id, int64_t deadline_ns, struct notes *notes)
{
    if (!is_build_id(build_id) || clock_now_ns() >= deadline_ns)
        return -1;
    // If pmp dies meanwhile, this process must outlive it for long enough to cancel the download.
    pid_t parent = getppid();
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int fd = download(kind, build_id, deadline_ns, notes);
    prctl(PR_SET_PDEATHSIG, death_signal);
    if (getppid() != parent)
        raise(death_signal);
    return fd;
}

int debuginfod_fetch(const char *build_id, int64_t deadline_ns, struct notes *notes)
{
    return fetch("debuginfo", build_id, deadline_ns, notes);
}

int debuginfod_fetch_code(const char *build_id, int64_t deadline_ns, struct notes *notes)
{
    sigset_t cancelling = cancelling_signals(), before;
    sigprocmask(SIG_BLOCK, &cancelling, &before);
    int fd = fetch("executable", build_id, deadline_ns, notes);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}
