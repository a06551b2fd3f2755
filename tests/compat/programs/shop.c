// Usage: shop PERCENT [deadlock]
//
// One thread spends PERCENT of its time parsing and the rest hashing, and others wait in different
// ways. With "deadlock", two threads wait for each other in place of the busy one.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t stock = PTHREAD_MUTEX_INITIALIZER, till = PTHREAD_MUTEX_INITIALIZER;
static atomic_int first_locks_taken;
static volatile unsigned long sink;

static inline __attribute__((always_inline)) void churn(long rounds)
{
    for (long i = 0; i < rounds * 1000; i++)
        sink += i;
}

static NOINLINE void parse_order(long rounds, int depth)
{
    if (depth)
        parse_order(rounds, depth - 1);
    else
        churn(rounds);
}

static NOINLINE void hash_order(long rounds)
{
    churn(rounds);
}

static NOINLINE void *serve(void *percent)
{
    for (long parsing = strtol(percent, NULL, 10);;) {
        parse_order(parsing, 2);
        hash_order(100 - parsing);
    }
    return NULL;
}

static NOINLINE void *await_delivery(void *unused)
{
    nanosleep(&(struct timespec){.tv_sec = 3600}, NULL);
    return unused;
}

static NOINLINE void *take_both(void *first)
{
    pthread_mutex_lock(first);
    for (first_locks_taken++; first_locks_taken < 2;)
        sched_yield();
    pthread_mutex_lock(first == &stock ? &till : &stock);
    return NULL;
}

static NOINLINE void *count_stock(void *unused)
{
    pthread_mutex_lock(&stock);
    return unused;
}

static void start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, argument);
    pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    start("delivery", await_delivery, NULL);
    if (argc > 2) {
        start("buyer", take_both, &stock);
        start("seller", take_both, &till);
    } else {
        pthread_mutex_lock(&stock);
        start("clerk 1", count_stock, NULL);
        start("server", serve, argv[1]);
    }
    puts("ready");
    fflush(stdout);
    char byte;
    return read(STDIN_FILENO, &byte, 1) < 0;
}
