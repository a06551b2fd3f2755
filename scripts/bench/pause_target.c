// pause_target BUSY IDLE [WAKE_MS]: busy threads, 30 frames deep, that measure their own pauses;
// and idle threads, which wake every WAKE_MS if that is given.
//
// A pause is a gap in a clock_gettime loop across which the thread made a voluntary context switch.
// Each line of input prints the figures since the line before, as JSON.
#include "tests/targets/target.h"

#include <stdatomic.h>
#include <sys/resource.h>

enum { MOST_BUSY = 64, MOST_PAUSES = 1 << 20, DEPTH = 26, SHORTEST_GAP_NS = 1500 };
// Longer gaps that are no pause come from a hypervisor or another process, and would drown the
// rest.
enum { LONGEST_INTERRUPT_NS = 300 * 1000 };

static int64_t pauses[MOST_PAUSES];
static atomic_size_t pause_count;
static _Atomic int64_t first_pause_ns;
static struct worker {
    _Alignas(64) volatile int64_t gaps_ns; // pauses and interrupts
    clockid_t clock;
} workers[MOST_BUSY];
static long wake_ms;

FRAME void measure(struct worker *worker)
{
    long switches = voluntary_switches();
    for (int64_t before = now_ns(); worker->gaps_ns >= 0;) {
        int64_t now = now_ns(), gap = now - before;
        before = now;
        if (gap < SHORTEST_GAP_NS)
            continue;
        long seen = voluntary_switches();
        worker->gaps_ns += seen != switches || gap < LONGEST_INTERRUPT_NS ? gap : 0;
        if (seen != switches) {
            pauses[pause_count++ % MOST_PAUSES] = gap;
            first_pause_ns = first_pause_ns ? first_pause_ns : now;
        }
        switches = seen;
        before = now_ns(); // on a slow machine, getrusage() would itself be the next gap
    }
}

FRAME void descend(struct worker *worker, int depth)
{
    volatile char locals[64];
    locals[0] = 0;
    if (depth)
        descend(worker, depth - 1);
    else
        measure(worker);
    locals[0]++;
}

FRAME void *busy(void *worker)
{
    name_thread("busy");
    descend(worker, DEPTH);
    return NULL;
}

FRAME void *idle(void *index)
{
    usleep(wake_ms ? (uintptr_t)index * 7919 % wake_ms * 1000 : 0);
    for (;;)
        if (wake_ms)
            usleep(wake_ms * 1000);
        else
            pause();
    return NULL;
}

static void report(long busy_count)
{
    printf("{\"now_ns\": %lld, \"first_pause_ns\": %lld, \"pauses_ns\": [", (long long)now_ns(),
           (long long)first_pause_ns);
    for (size_t i = 0, count = pause_count; i < count && i < MOST_PAUSES; i++)
        printf("%s%lld", i ? "," : "", (long long)pauses[i]);
    printf("], \"gaps_ns\": %lld, \"cpu_ns\": [", (long long)workers[0].gaps_ns);
    for (long i = 0; i < busy_count; i++) {
        struct timespec used;
        clock_gettime(workers[i].clock, &used);
        printf("%s%lld", i ? "," : "", used.tv_sec * 1000000000LL + used.tv_nsec);
    }
    puts("]}");
    fflush(stdout);
    pause_count = 0;
    first_pause_ns = 0;
}

int main(int argc, char **argv)
{
    long busy_count = argument_or(argc, argv, 1, 1), idle_count = argument_or(argc, argv, 2, 0);
    wake_ms = argument_or(argc, argv, 3, 0);
    CHECK(busy_count <= MOST_BUSY);
    memset(pauses, 1, sizeof(pauses));
    for (long i = 0; i < idle_count; i++)
        start_thread_with(idle, (void *)i);
    for (long i = 0; i < busy_count; i++)
        pthread_getcpuclockid(start_thread_with(busy, &workers[i]), &workers[i].clock);
    for (int byte; (byte = getchar()) != EOF;)
        if (byte == '\n')
            report(busy_count);
    _exit(0);
}
