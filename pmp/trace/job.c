#include "pmp/trace/job.h"

#include "collapse/base/memory.h"
#include "pmp/trace/reaper.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

// -1 once the command has ended, since its id may then be another's.
static pid_t group_of(pid_t command)
{
    int status;
    return reaper_command_status(&status) ? -1 : getpgid(command);
}

// timeout(1) and shells make a process group of their own. As the first process of a job they would
// have led one already, and so have stayed in the group that the shell and the terminal signal.
static bool is_displaced(pid_t command)
{
    return group_of(command) == command && getpgrp() == getpid() && getsid(command) == getsid(0);
}

bool job_share_signal(pid_t command, int number)
{
    if (is_displaced(command))
        return killpg(command, number) == 0;
    pid_t group = group_of(command);
    return group < 0 || group == getpgrp();
}

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

// Anything else that has started pmp would not notice a stop, and would never continue it.
static bool shell_is_watching(void)
{
    pid_t parent = getppid();
    if (getsid(parent) != getsid(0) || getpgid(parent) == getpgrp())
        return false;
    CLEANUP(close_fd) int terminal = open_terminal();
    return terminal >= 0;
}

// A ptrace stop comes as CLD_TRAPPED.
static int wait_for_stop(pid_t command, int flags)
{
    siginfo_t info;
    info.si_pid = 0;
    if (waitid(P_PID, command, &info, WSTOPPED | WNOHANG | flags) < 0 || !info.si_pid ||
        info.si_code != CLD_STOPPED)
        return 0;
    return job_is_stopped_by(info.si_status) ? info.si_status : 0;
}

int job_stop_signal(const struct job *job)
{
    int number = wait_for_stop(job->command, WNOWAIT);
    return number && (job->is_asked_to_stop || shell_is_watching()) ? number : 0;
}

int job_take_stop_signal(struct job *job)
{
    if (!job_stop_signal(job))
        return 0;
    CLEANUP(close_fd) int terminal = open_terminal();
    job->had_terminal |= tcgetpgrp(terminal) == job->command;
    return wait_for_stop(job->command, 0);
}

void job_continue(struct job *job)
{
    job->is_asked_to_stop = false;
    if (group_of(job->command) != job->command)
        return;
    CLEANUP(close_fd) int terminal = open_terminal();
    if (job->had_terminal && tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, job->command);
    killpg(job->command, SIGCONT);
}
