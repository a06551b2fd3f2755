#include "pmp/trace/tracer.h"
#include "tests/support/unit.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int link_fds[2][2]; // to the child, and from it

static void *greet_and_rest(void *unused)
{
    pid_t tid = gettid();
    if (write(link_fds[1][1], &tid, sizeof(tid)) == sizeof(tid))
        pause();
    return unused;
}

static void exec_when_told(void)
{
    char byte;
    pthread_t thread;
    close(link_fds[0][1]);
    if (pthread_create(&thread, NULL, greet_and_rest, NULL) == 0 &&
        read(link_fds[0][0], &byte, 1) == 1)
        execl("/bin/true", "true", NULL);
    _exit(1);
}

// The attach waits for the exec, and the exec for its dead thread to be reaped.
TEST(an_exec_that_kills_a_held_thread_does_not_block_the_next_attach)
{
    assert_true(pipe(link_fds[0]) == 0 && pipe(link_fds[1]) == 0);
    pid_t pid = fork(), tid;
    if (!pid)
        exec_when_told();
    alarm(60);
    assert_int_equal(read(link_fds[1][0], &tid, sizeof(tid)), sizeof(tid));
    const pid_list none = {0};
    struct trace_event event;
    tracer_start();
    assert_int_equal(tracer_attach(tid, &none), 0);
    assert_true(tracer_interrupt_if_attached(tid, pid));
    while (!tracer_poll_thread(tid, &event))
        usleep(100);

    assert_int_equal(write(link_fds[0][1], "", 1), 1);
    for (struct proc_stat stat; proc_read_stat(tid, &stat) && !proc_stat_is_dead(&stat);)
        usleep(100);
    tracer_release(&event);
    tracer_attach(pid, &none);
    struct proc_stat stat;
    assert_false(proc_read_stat(tid, &stat));

    tracer_end();
    kill(pid, SIGKILL);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    alarm(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exec_that_kills_a_held_thread_does_not_block_the_next_attach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
