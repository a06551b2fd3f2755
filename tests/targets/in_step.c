// in_step PERIOD_US: is in one function for the first 30% of every period of the clock, and in
// another for the rest. It never drifts, so a sampler with that period would see only one.
#include "tests/targets/target.h"

FRAME void thirty(int64_t until_ns)
{
    while (now_ns() < until_ns)
        for (volatile int i = 0; i < 200; i++) {
        }
}

FRAME void seventy(int64_t until_ns)
{
    while (now_ns() < until_ns)
        for (volatile int i = 0; i < 200; i++) {
        }
}

int main(int argc, char **argv)
{
    int64_t period_ns = 1000 * argument_or(argc, argv, 1, 1000);
    announce_ready();
    for (;;) {
        int64_t start_ns = now_ns() / period_ns * period_ns;
        thirty(start_ns + period_ns * 3 / 10);
        seventy(start_ns + period_ns);
    }
}
