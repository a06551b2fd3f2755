#include "pmp/cli/live.h"

#include "collapse/base/clock.h"
#include "pmp/cli/print.h"
#include "pmp/proc/find.h"
#include "pmp/trace/refusal.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct error *live_find_targets(const struct options *options, struct notes *notes, pid_list *pids)
{
    if (!options->targets.len)
        return error_usage("name a process with -p PID");
    TRY(proc_check());
    vec_each(target, &options->targets)
        TRY(find_processes(*target, notes, pids));
    vec_each(pid, pids)
        TRY(refusal_check(*pid));
    return NULL;
}

struct recorder_config live_config(const struct options *options)
{
    enum { DEFAULT_RATE = 99 };
    return (struct recorder_config){
        .ledger.interval_ns = options->interval_ns ?: NS_PER_S / DEFAULT_RATE,
        .ledger.selection = &options->selection,
        .duration_ns = options->duration_ns,
        .children = options->children,
        .max_depth = options->max_depth,
        .debug_dirs = options->debug_dirs.data,
        .debug_dir_count = options->debug_dirs.len,
    };
}

static sigset_t ending_signals, blocked_before;
static struct live_signal kept_signal;
static int64_t first_ending_ns;

// A hangup goes to the session's leader alone, and to its job only when the leader exits.
static struct live_signal decode_signal(int number, int code)
{
    if (sigismember(&ending_signals, number) && !first_ending_ns)
        first_ending_ns = clock_now_ns();
    return (struct live_signal){number,
                                code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid())};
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

int live_catch_signals(void)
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

void live_release_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&ending_signals, number) == 1 || number == SIGPIPE)
            signal(number, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &blocked_before, NULL);
}

void live_begin_slow_work(void)
{
    pthread_sigmask(SIG_UNBLOCK, &ending_signals, NULL);
}

void live_end_slow_work(void)
{
    pthread_sigmask(SIG_BLOCK, &ending_signals, NULL);
}

struct live_signal live_next_signal(int signal_fd, int timeout_ms)
{
    struct live_signal kept = kept_signal;
    kept_signal = (struct live_signal){0};
    struct signalfd_siginfo info;
    if (kept.number || poll(&(struct pollfd){signal_fd, POLLIN, 0}, 1, timeout_ms) <= 0 ||
        read(signal_fd, &info, sizeof(info)) != sizeof(info))
        return kept;
    return decode_signal((int)info.ssi_signo, info.ssi_code);
}

bool live_signal_suspends(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

void live_suspend(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    print_progress_clear();
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

enum live_event live_wait(struct recorder *recorder, int signal_fd, struct live_signal *signal)
{
    enum { TIMEOUT_MS = 100 };
    struct pollfd sources[] = {{signal_fd, POLLIN, 0}, {recorder_event_fd(recorder), POLLIN, 0}};
    poll(sources, ARRAY_LEN(sources), TIMEOUT_MS);
    *signal = live_next_signal(signal_fd, 0);
    if (live_signal_suspends(signal->number)) {
        // A suspended tracer would keep any thread that it holds stopped.
        if (!recorder_pause(recorder))
            return LIVE_OVER;
        live_suspend(signal->number);
        CLEANUP(error_destroy_at_exit) struct error *err = recorder_resume(recorder);
        if (err) {
            print_message("%s", err->message);
            return LIVE_OVER;
        }
    } else if (signal->number) {
        return signal->number == SIGUSR1 ? LIVE_SNAPSHOT : LIVE_INTERRUPT;
    }
    return recorder_is_over(recorder) ? LIVE_OVER : LIVE_NOTHING;
}
