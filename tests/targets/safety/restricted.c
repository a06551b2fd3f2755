// restricted HOW [COMMAND...]: puts itself under one restriction, and then runs the command or
// waits. HOW is undumpable, zombie (prints the pid of a dead child), no-ptrace, no-vm-readv,
// no-perf (as in a container) or deadly-perf.
#include "tests/targets/filter.h"

#include <sys/wait.h>

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    pid_t subject = getpid();
    if (strcmp(argv[1], "undumpable") == 0) {
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    } else if (strcmp(argv[1], "zombie") == 0) {
        subject = fork();
        if (subject == 0)
            _exit(0);
        CHECK(waitid(P_PID, subject, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
    } else {
        forbid_call(strstr(argv[1], "ptrace") ? SYS_ptrace
                    : strstr(argv[1], "perf") ? SYS_perf_event_open
                                              : SYS_process_vm_readv,
                    strstr(argv[1], "deadly") ? SECCOMP_RET_KILL_PROCESS
                                              : SECCOMP_RET_ERRNO | EPERM);
    }
    if (argc > 2)
        CHECK(execvp(argv[2], argv + 2) == 0);
    dprintf(STDOUT_FILENO, "%d\n", subject);
    wait_for_end_of_input();
    return 0;
}
