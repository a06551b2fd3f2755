#include "pmp/record/signals.h"

#include "collapse/base/clock.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t ending_signals, blocked_before;
static struct caught_signal kept_signal;
static int64_t first_ending_ns;

static struct caught_signal decode_signal(int number, int code)
{
    enum signal_meaning meaning = sigismember(&ending_signals, number) ? SIGNAL_ENDS
                                  : number == SIGUSR1                  ? SIGNAL_SAVES
                                                                       : SIGNAL_SUSPENDS;
    if (meaning == SIGNAL_ENDS && !first_ending_ns)
        first_ending_ns = clock_now_ns();
    // A hangup goes to the session's leader alone, and to its job only when the leader exits.
    bool from_terminal = code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
    return (struct caught_signal){meaning, number, from_terminal};
}

static void keep_or_obey(int number, siginfo_t *info, void *context)
{
    (void)context;
    // timeout(1) and sudo can deliver one request twice.
    const int64_t echo_ns = 500 * NS_PER_MS;
    kept_signal = decode_signal(number, info->si_code);
    if (clock_now_ns() - first_ending_ns > echo_ns) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

int signals_catch(void)
{
    // SIGINT is caught even if it is ignored, as in a script's background jobs. nohup is respected.
    struct sigaction hangup;
    sigemptyset(&ending_signals);
    sigaddset(&ending_signals, SIGINT);
    sigaddset(&ending_signals, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) < 0 || hangup.sa_handler != SIG_IGN)
        sigaddset(&ending_signals, SIGHUP);

    static const int others[] = {SIGUSR1, SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t set = ending_signals;
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        sigaddset(&set, others[i]);
    pthread_sigmask(SIG_BLOCK, &set, &blocked_before);
    struct sigaction keep = {.sa_sigaction = keep_or_obey,
                             .sa_mask = ending_signals,
                             .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ending_signals, number) == 1)
            sigaction(number, &keep, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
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
    return decode_signal((int)info.ssi_signo, info.ssi_code);
}

void signals_suspend(struct caught_signal signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal.number);
    raise(signal.number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}
