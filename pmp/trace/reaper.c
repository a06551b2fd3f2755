#include "pmp/trace/reaper.h"

#include <stdatomic.h>
#include <sys/wait.h>

static atomic_int command_pid;
static atomic_int command_status = -1; // as waitpid gives it

static int wait_status_of(const siginfo_t *info)
{
    if (info->si_code == CLD_EXITED)
        return W_EXITCODE(info->si_status, 0);
    return W_EXITCODE(0, info->si_status) | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
}

bool reaper_is_death(const siginfo_t *info)
{
    // gVisor reports a ptrace stop as a death by signal 127, which does not exist.
    bool is_killed = info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED;
    return info->si_code == CLD_EXITED || (is_killed && info->si_status < NSIG);
}

void reaper_reap(const siginfo_t *info)
{
    int none = -1;
    if (info->si_pid == command_pid)
        atomic_compare_exchange_strong(&command_status, &none, wait_status_of(info));
    siginfo_t reaped;
    waitid(P_PID, info->si_pid, &reaped, WEXITED | WNOHANG | __WALL);
}

void reaper_collect(void)
{
    for (;;) {
        // A tracee's stop is reported whatever the flags ask for, and must be left as it is.
        siginfo_t info;
        info.si_pid = 0;
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 || !info.si_pid ||
            !reaper_is_death(&info))
            return;
        reaper_reap(&info);
    }
}

void reaper_watch(pid_t command)
{
    command_pid = command;
}

bool reaper_command_status(int *status)
{
    int known = command_status;
    if (known >= 0)
        *status = known;
    return known >= 0;
}
