#include "pmp/trace/perf_rights.h"

#include "pmp/proc/procfs.h"
#include "pmp/proc/seccomp.h"
#include "pmp/trace/perf_timer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

// There the timer's interrupt cancels the timer, and waits for itself to finish. Later updates of
// both have the cure, but a distribution's release does not say which update it is built on.
bool perf_rights_kernel_is_unsafe(const char *release)
{
    char *end;
    long major = strtol(release, &end, 10), minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return major == 6 && (minor == 16 || minor == 17);
}

// The kernel takes milliseconds to switch perf events on, and switches them off when the last one
// is closed. So this timer, which never fires, stays open.
static int open_own_timer(void)
{
    static struct perf_timer own;
    int code = perf_timer_open_single(&own, gettid(), false, SIGURG);
    if (!code)
        perf_timer_disarm(&own);
    return code;
}

// A filter may kill where another refuses, so a child goes first.
static bool filter_is_fatal(void)
{
    char byte = 0;
    int ends[2];
    if (!seccomp_filter_count(gettid()))
        return false;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return true;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        open_own_timer();
        _exit(write(ends[1], &byte, 1) != 1);
    }
    close(ends[1]);
    bool has_lived = TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return !has_lived;
}

static const char *find_refusal(void)
{
    struct utsname system;
    if (uname(&system) == 0 && perf_rights_kernel_is_unsafe(system.release))
        return "a perf timer can lock up Linux 6.16 and 6.17";
    int code = filter_is_fatal() ? EPERM : open_own_timer();
    return !code                              ? NULL
           : code == EPERM || code == EACCES  ? "perf events are not allowed"
           : code == EMFILE || code == ENOMEM ? "there is no room for perf events"
                                              : "this system has no perf events";
}

const char *perf_rights_refusal(void)
{
    static bool is_known;
    static const char *refusal;
    if (!is_known)
        refusal = find_refusal();
    is_known = true;
    return refusal;
}
