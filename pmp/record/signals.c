#include "pmp/record/signals.h"

#include "collapse/base/clock.h"
#include "pmp/trace/job.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t ending_signals, caught_signals, blocked_before;
static pid_t started_command;
static struct caught_signal kept_signal;
static int64_t first_ending_ns;

static enum signal_meaning meaning_of(int number, bool reached_command)
{
    // A JVM prints its threads on that key, and goes on.
    if (number == SIGQUIT && reached_command)
        return SIGNAL_NONE;
    return sigismember(&ending_signals, number) ? SIGNAL_ENDS
           : number == SIGUSR1                  ? SIGNAL_SAVES
           : number == SIGCONT                  ? SIGNAL_CONTINUES
                                                : SIGNAL_SUSPENDS;
}

static struct caught_signal receive(int number, int code)
{
    // A hangup goes to the session's leader alone, and to its job only when the leader exits.
    bool from_terminal = code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
    bool reached_command =
        from_terminal && started_command && job_share_signal(started_command, number);
    enum signal_meaning meaning = meaning_of(number, reached_command);
    if (meaning == SIGNAL_ENDS && !first_ending_ns)
        first_ending_ns = clock_now_ns();
    return (struct caught_signal){meaning, number, from_terminal, reached_command};
}

static void keep_or_obey(int number, siginfo_t *info, void *context)
{
    (void)context;
    // timeout(1) and sudo can deliver one request twice.
    const int64_t echo_ns = 500 * NS_PER_MS;
    int saved = errno;
    struct caught_signal caught = receive(number, info->si_code);
    if (caught.meaning == SIGNAL_ENDS) {
        kept_signal = caught;
        if (clock_now_ns() - first_ending_ns > echo_ns)
            signals_die_of(number);
    }
    errno = saved;
}

int signals_catch(void)
{
    // SIGINT and SIGQUIT are caught even if they are ignored, as in a script's background jobs.
    // nohup is respected.
    struct sigaction hangup;
    sigemptyset(&ending_signals);
    sigaddset(&ending_signals, SIGINT);
    sigaddset(&ending_signals, SIGQUIT);
    sigaddset(&ending_signals, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) < 0 || hangup.sa_handler != SIG_IGN)
        sigaddset(&ending_signals, SIGHUP);

    static const int others[] = {SIGUSR1, SIGTSTP, SIGTTIN, SIGTTOU};
    caught_signals = ending_signals;
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        sigaddset(&caught_signals, others[i]);
    pthread_sigmask(SIG_BLOCK, &caught_signals, &blocked_before);
    struct sigaction keep = {.sa_sigaction = keep_or_obey,
                             .sa_mask = ending_signals,
                             .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ending_signals, number) == 1)
            sigaction(number, &keep, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signalfd(-1, &caught_signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void signals_share_with(pid_t command, int signal_fd)
{
    started_command = command;
    sigaddset(&caught_signals, SIGCONT);
    pthread_sigmask(SIG_BLOCK, &caught_signals, NULL);
    signalfd(signal_fd, &caught_signals, 0);
}

void signals_release(void)
{
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ending_signals, number) == 1 || number == SIGPIPE)
            signal(number, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &blocked_before, NULL);
}

void signals_begin_slow_work(void)
{
    pthread_sigmask(SIG_UNBLOCK, &ending_signals, NULL);
}

void signals_end_slow_work(void)
{
    pthread_sigmask(SIG_BLOCK, &ending_signals, NULL);
}

struct caught_signal signals_next(int signal_fd, int timeout_ms)
{
    struct caught_signal kept = kept_signal;
    kept_signal = (struct caught_signal){0};
    struct signalfd_siginfo info;
    if (kept.number || poll(&(struct pollfd){signal_fd, POLLIN, 0}, 1, timeout_ms) <= 0 ||
        read(signal_fd, &info, sizeof(info)) != sizeof(info))
        return kept;
    return receive((int)info.ssi_signo, info.ssi_code);
}

static void deliver(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void signals_suspend(struct caught_signal signal)
{
    deliver(signal.number);
}

void signals_suspend_like_command(int number)
{
    signal(number, SIG_DFL);
    deliver(number);
}

void signals_die_of(int number)
{
    // RLIMIT_CORE would not hold where cores are piped to a program.
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    deliver(number);
}
