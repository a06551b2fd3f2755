// Works for a third of a second, three quarters of it in heavy(), in a thread named "worker 1".
#include "tests/targets/target.h"

FRAME void count_to(long limit)
{
    for (volatile long i = 0; i < limit; i++) {
    }
}

FRAME void heavy(void)
{
    count_to(300000);
}

FRAME void light(void)
{
    count_to(100000);
}

FRAME void *work(void *unused)
{
    name_thread("worker 1");
    while (clock() < CLOCKS_PER_SEC / 3) {
        heavy();
        light();
    }
    return unused;
}

int main(void)
{
    return pthread_join(start_thread_with(work, NULL), NULL);
}
