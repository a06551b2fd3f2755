#include "pmp/trace/launch.h"

#include "pmp/trace/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void inheritance_save(struct inheritance *inheritance)
{
    pthread_sigmask(SIG_SETMASK, NULL, &inheritance->blocked);
    sigemptyset(&inheritance->ignored);
    struct sigaction action;
    for (int signal = 1; signal < NSIG; signal++)
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inheritance->ignored, signal);
    getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
}

static void restore(const struct inheritance *inheritance)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inheritance->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

void launch_list_children(pid_list *children)
{
    siginfo_t any;
    if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
        return;
    CLEANUP(vec_deinit) pid_list all = {0};
    proc_list_processes(&all);
    struct proc_stat stat;
    vec_each(pid, &all)
        if (proc_read_stat(*pid, &stat) && stat.parent == getpid())
            vec_push(children, *pid);
}

struct error *launch(char *const *argv, const struct inheritance *inheritance,
                     bool stdout_to_stderr, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot start %s", argv[0]);
    CLEANUP(close_fd) int failure_in = ends[0];
    CLEANUP(close_fd) int failure_out = ends[1];
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // If it is ignored, the command's exit status would be thrown away.
    signal(SIGCHLD, SIG_DFL);
    *pid = fork();
    if (*pid < 0)
        return error_errno("cannot start %s", argv[0]);
    if (*pid == 0) {
        restore(inheritance);
        if (!stdout_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
            execvp(argv[0], argv);
        _exit(write(failure_out, &errno, sizeof(errno)) < 0 ? 126 : 127);
    }

    close_fd(&failure_out);
    int code;
    if (TEMP_FAILURE_RETRY(read(failure_in, &code, sizeof(code))) != sizeof(code)) {
        reaper_watch(*pid);
        return NULL;
    }
    waitpid(*pid, NULL, 0);
    errno = code;
    return error_errno("cannot start %s", argv[0]);
}
