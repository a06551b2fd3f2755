// Queues numbered real-time signals to a busy thread, 50,000 at the least, until its input ends.
// Every one must arrive, in order, with its payload.
#include "tests/targets/target.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

static atomic_int received;
static atomic_bool is_told_to_end;

static void count(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != received++)
        _exit(2);
}

FRAME void *receive(void *unused)
{
    for (;;)
        spin_ns(1000 * 1000);
    return unused;
}

FRAME void *send_all(void *receiver)
{
    int sent = 0;
    while (!is_told_to_end || sent < 50000) {
        if (sent - received > 500)
            usleep(200);
        else
            CHECK(!pthread_sigqueue(*(pthread_t *)receiver, SIGRTMIN, (union sigval){sent++}));
    }
    for (int i = 0; i < 1000 && received < sent; i++)
        usleep(10 * 1000);
    CHECK(received == sent);
    _exit(0);
}

int main(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO}, NULL);
    pthread_t receiver = start_thread_with(receive, NULL);
    pthread_t sender = start_thread_with(send_all, &receiver);
    announce_ready();
    wait_for_end_of_input();
    is_told_to_end = true;
    pthread_join(sender, NULL);
}
