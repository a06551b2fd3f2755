// A child is stopped at a chosen moment of its wait, and then tells what the wait returned.
#include "pmp/proc/procfs.h"
#include "pmp/trace/tracer.h"
#include "tests/support/unit.h"
#include "tests/targets/filter.h"

#include <linux/aio_abi.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { GOT_OWN_EVENT = 10, GOT_EINTR, GOT_OTHER };
enum handler { NO_HANDLER, ON_OWN_STACK, ON_OTHER_STACK, ONE_SHOT };

// Two of each, so that a wait that is made again on the wrong one shows.
static int epolls[2], events[2], sockets[2];
static const int *left_by_handler = epolls;

static int handle(int signal)
{
    (void)signal;
    return *left_by_handler;
}

static void install(enum handler handler)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
    // cmocka has handlers of its own.
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    struct sigaction action = {.sa_handler = (void (*)(int))(void (*)(void))handle,
                               .sa_flags = handler == ON_OTHER_STACK ? SA_ONSTACK
                                           : handler == ONE_SHOT     ? SA_ONSTACK | SA_RESETHAND
                                                                     : 0};
    if (handler != NO_HANDLER)
        sigaction(SIGUSR1, &action, NULL);
}

static int verdict_of(long result, bool is_own)
{
    return result < 0 && errno == EINTR ? GOT_EINTR
           : result == 1 && is_own      ? GOT_OWN_EVENT
                                        : GOT_OTHER;
}

static int wait_with_mask(const sigset_t *mask)
{
    struct epoll_event event = {0};
    int count = epoll_pwait(epolls[0], &event, 1, -1, mask);
    return verdict_of(count, event.data.fd == events[0]);
}

static int wait_for_event(void)
{
    return wait_with_mask(NULL);
}

static int wait_for_event_or_signal(void)
{
    sigset_t blocked, none;
    sigemptyset(&none);
    sigfillset(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return wait_with_mask(&none);
}

static int receive_in_time(void)
{
    char byte;
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
               sizeof(struct timeval));
    return verdict_of(recv(sockets[0], &byte, 1, 0), true);
}

// The own event of these three is their timeout.
static const struct timespec timeout = {.tv_sec = 1};

static int wait_for_signal(void)
{
    sigset_t wanted = {0};
    int result = sigtimedwait(&wanted, NULL, &timeout);
    return verdict_of(result < 0 && errno == EAGAIN ? 1 : result, true);
}

static int wait_for_semaphore(void)
{
    int id = semget(IPC_PRIVATE, 1, 0600);
    int result = semtimedop(id, &(struct sembuf){.sem_op = -1}, 1, &timeout);
    int verdict = verdict_of(result < 0 && errno == EAGAIN ? 1 : result, true);
    semctl(id, 0, IPC_RMID);
    return verdict;
}

static int wait_for_transfer(void)
{
    aio_context_t context = 0;
    syscall(SYS_io_setup, 1, &context);
    return verdict_of(
        syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, &timeout) ?: 1, true);
}

// From its second turn on, each wait has the same registers.
static int wait_through_signals(void)
{
    int verdict;
    while ((verdict = wait_for_event()) == GOT_EINTR) {
    }
    return verdict;
}

static int sleep_under_filter(void)
{
    forbid_call(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    return verdict_of(usleep(300 * 1000) ?: 1, true);
}

static void await_sleep(pid_t child)
{
    for (struct proc_stat stat;
         proc_read_stat(child, &stat) && stat.state != 'S' && stat.state != 'Z';)
        usleep(1000);
}

static pid_t start(int (*body)(void), enum handler handler)
{
    for (int i = 0; i < 2; i++) {
        epolls[i] = epoll_create1(0);
        events[i] = eventfd(0, 0);
        epoll_ctl(epolls[i], EPOLL_CTL_ADD, events[i],
                  &(struct epoll_event){EPOLLIN, {.fd = events[i]}});
    }
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        install(handler);
        _exit(body());
    }
    await_sleep(child);
    assert_int_equal(tracer_attach(child, &(pid_list){0}), 0);
    return child;
}

static struct trace_event await_stop(pid_t child)
{
    struct trace_event event;
    while (!tracer_poll_thread(child, &event))
        usleep(100);
    assert_int_not_equal(event.kind, EVENT_GONE);
    return event;
}

static struct syscall seen;

// `signal` is sent during the hold, unless it is 0.
static enum call_fate take(pid_t child, int signal)
{
    struct trace_event event = await_stop(child);
    struct stopped_thread stopped;
    assert_true(tracer_take_registers(child, &event, &seen, &stopped));
    kill(child, signal);
    tracer_release(&event);
    return stopped.fate;
}

static enum call_fate stop(pid_t child, int signal)
{
    assert_true(tracer_interrupt_if_attached(child, child));
    return take(child, signal);
}

// The stop lands in the rt_sigreturn of a handler that has ended the wait.
static enum call_fate stop_after_handler(pid_t child)
{
    kill(child, SIGUSR1);
    for (long signal = SIGUSR1, stops = 0; stops < 2; stops++, signal = 0) {
        assert_int_equal(waitpid(child, NULL, __WALL), child);
        ptrace(stops ? PTRACE_INTERRUPT : PTRACE_SYSCALL, child, 0, signal);
    }
    ptrace(PTRACE_CONT, child, 0, 0);
    return take(child, 0);
}

static int finish(pid_t child)
{
    await_sleep(child);
    eventfd_write(events[1], 1);
    await_sleep(child);
    eventfd_write(events[0], 1);
    assert_int_equal(write(sockets[1], "", 1), 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_wait_that_the_stop_has_ended_is_made_again_with_its_own_descriptor)
{
    int (*const bodies[])(void) = {wait_for_event, wait_for_event_or_signal, receive_in_time};
    for (size_t i = 0; i < ARRAY_LEN(bodies); i++) {
        for (enum handler handler = NO_HANDLER; handler <= ON_OTHER_STACK; handler++) {
            pid_t child = start(bodies[i], handler);
            assert_int_equal(stop(child, 0), FATE_REPEATED);
            assert_int_equal(finish(child), GOT_OWN_EVENT);
        }
    }
}

TEST(so_is_one_without_a_descriptor_if_no_handler_can_have_left_its_argument)
{
    const struct {
        int (*body)(void);
        enum handler handler;
    } cases[] = {{wait_for_signal, NO_HANDLER},
                 {wait_for_semaphore, NO_HANDLER},
                 {wait_for_transfer, ON_OTHER_STACK}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        pid_t child = start(cases[i].body, cases[i].handler);
        assert_int_equal(stop(child, 0), FATE_REPEATED);
        assert_int_equal(finish(child), GOT_OWN_EVENT);
    }
}

TEST(a_signal_that_the_program_ignores_ends_no_wait)
{
    pid_t child = start(wait_for_event, ON_OWN_STACK);
    kill(child, SIGWINCH);
    assert_int_equal(take(child, 0), FATE_REPEATED);
    assert_int_equal(finish(child), GOT_OWN_EVENT);
}

TEST(one_that_it_catches_does)
{
    pid_t child = start(wait_for_event, ON_OWN_STACK);
    kill(child, SIGUSR1);
    assert_int_equal(take(child, 0), FATE_UNTOUCHED);
    assert_int_equal(finish(child), GOT_EINTR);
}

TEST(a_wait_with_a_mask_misses_no_signal_that_comes_during_the_hold)
{
    pid_t child = start(wait_for_event_or_signal, ON_OWN_STACK);
    assert_int_equal(stop(child, SIGUSR1), FATE_REPEATED);
    assert_int_equal(finish(child), GOT_EINTR);
}

static void assert_eintr_stays(int (*body)(void), enum handler handler, const int *left,
                               enum call_fate fate)
{
    left_by_handler = left;
    pid_t child = start(body, handler);
    assert_int_equal(stop_after_handler(child), fate);
    assert_int_equal(finish(child), GOT_EINTR);
}

TEST(a_handlers_eintr_stays_whatever_the_handler_leaves_behind)
{
    assert_eintr_stays(wait_for_event, ON_OWN_STACK, &epolls[1], FATE_INTERRUPTED);
    assert_eintr_stays(receive_in_time, ON_OWN_STACK, &sockets[1], FATE_INTERRUPTED);
    assert_eintr_stays(receive_in_time, ON_OTHER_STACK, &(int){SIGUSR1}, FATE_INTERRUPTED);
    assert_eintr_stays(wait_for_semaphore, ON_OTHER_STACK, &(int){0}, FATE_INTERRUPTED);
    // Here pmp can tell that it is not to blame.
    assert_eintr_stays(wait_for_signal, ONE_SHOT, &(int){0}, FATE_UNTOUCHED);
    assert_eintr_stays(wait_for_transfer, ON_OTHER_STACK, &(int){0}, FATE_UNTOUCHED);
    assert_eintr_stays(wait_for_event, ON_OTHER_STACK, &events[0], FATE_UNTOUCHED);
    assert_eintr_stays(wait_for_event, ONE_SHOT, &(int){999}, FATE_UNTOUCHED);
    assert_eintr_stays(wait_for_event_or_signal, ON_OTHER_STACK, &epolls[0], FATE_UNTOUCHED);
}

TEST(an_earlier_handlers_frame_hides_no_eintr_of_the_stops)
{
    for (int was_seen = 0; was_seen < 2; was_seen++) {
        pid_t child = start(wait_through_signals, ON_OWN_STACK);
        for (int turn = 0; turn < 3; turn++) {
            kill(child, SIGUSR1);
            take(child, 0);
            await_sleep(child);
            assert_int_equal(tracer_attach(child, &(pid_list){0}), 0);
        }
        seen = (struct syscall){SYS_epoll_pwait, {was_seen ? epolls[0] : -1}};
        assert_int_equal(stop(child, 0), was_seen ? FATE_REPEATED : FATE_INTERRUPTED);
        assert_int_equal(finish(child), GOT_OWN_EVENT);
    }
    seen = (struct syscall){0};
}

TEST(a_signal_that_is_pending_still_ends_a_filtered_sleep)
{
    pid_t child = start(sleep_under_filter, ON_OWN_STACK);
    assert_true(tracer_interrupt_if_attached(child, child));
    await_stop(child);
    kill(child, SIGUSR1);
    assert_int_equal(take(child, 0), FATE_UNTOUCHED);
    assert_int_equal(finish(child), GOT_EINTR);
}

TEST(a_filtered_sleep_goes_on_without_restart_syscall)
{
    pid_t child = start(sleep_under_filter, NO_HANDLER);
    assert_int_equal(stop(child, 0), FATE_REPEATED);
    assert_int_equal(finish(child), GOT_OWN_EVENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_that_the_stop_has_ended_is_made_again_with_its_own_descriptor),
        cmocka_unit_test(so_is_one_without_a_descriptor_if_no_handler_can_have_left_its_argument),
        cmocka_unit_test(a_signal_that_the_program_ignores_ends_no_wait),
        cmocka_unit_test(one_that_it_catches_does),
        cmocka_unit_test(a_wait_with_a_mask_misses_no_signal_that_comes_during_the_hold),
        cmocka_unit_test(a_handlers_eintr_stays_whatever_the_handler_leaves_behind),
        cmocka_unit_test(an_earlier_handlers_frame_hides_no_eintr_of_the_stops),
        cmocka_unit_test(a_signal_that_is_pending_still_ends_a_filtered_sleep),
        cmocka_unit_test(a_filtered_sleep_goes_on_without_restart_syscall),
    };
    alarm(120);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
