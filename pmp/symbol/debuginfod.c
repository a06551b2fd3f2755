#include "pmp/symbol/debuginfod.h"

#include "collapse/base/clock.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/target/safe_open.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_LIMIT_S = 60, MAX_LIMIT_S = 86400, EXIT_NOT_FOUND = 127 };

int64_t debuginfod_time_limit_ns(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS") ?: "";
    long seconds = strtol(getenv("DEBUGINFOD_MAXTIME") ?: "", NULL, 10);
    if (!urls[strspn(urls, " ")])
        return 0;
    return NS_PER_S * (seconds <= 0            ? DEFAULT_LIMIT_S
                       : seconds < MAX_LIMIT_S ? seconds
                                               : MAX_LIMIT_S);
}

__attribute__((noreturn)) static void run_client(const char *build_id, int out_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    // The client's own limit would race with ours, and have the file remembered as missing.
    unsetenv("DEBUGINFOD_MAXTIME");
    dup2(out_fd, STDOUT_FILENO);
    execlp("debuginfod-find", "debuginfod-find", "debuginfo", build_id, NULL);
    _exit(EXIT_NOT_FOUND);
}

// Reads a line of text to the end of the input. Returns false if the deadline comes first.
static bool read_line_by(int fd, int64_t deadline_ns, char *line, size_t size)
{
    for (size_t len = 0;;) {
        struct timespec left = timespec_from_ns(deadline_ns - clock_now_ns());
        if (!ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &left, NULL))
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

int debuginfod_fetch(const char *build_id, int64_t deadline_ns, struct notes *notes)
{
    int ends[2];
    if (!is_build_id(build_id) || clock_now_ns() >= deadline_ns || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    CLEANUP(close_fd) int in = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        run_client(build_id, ends[1]);
    close(ends[1]);
    if (pid < 0)
        return -1;

    char path[PATH_MAX];
    bool is_done = read_line_by(in, deadline_ns, path, sizeof(path));
    if (!is_done)
        kill(pid, SIGKILL);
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
