// brief MICROSECONDS [LOG]: spins for that long and exits. With a log, only time on a CPU counts,
// and it adds the nanoseconds that it took in all.
#include "tests/targets/target.h"

#include <stdbool.h>

// Real work makes no progress while it waits for a CPU, and so does not end as soon as it has one.
FRAME void work(long duration_us, bool waits_count)
{
    enum { LONGEST_STEP_NS = 20 * 1000 };
    for (int64_t left_ns = duration_us * 1000, before_ns = now_ns(); left_ns > 0;) {
        spin_ns(1000);
        int64_t step_ns = now_ns() - before_ns;
        before_ns += step_ns;
        left_ns -= waits_count || step_ns < LONGEST_STEP_NS ? step_ns : LONGEST_STEP_NS;
    }
}

int main(int argc, char **argv)
{
    int64_t start_ns = now_ns();
    work(argument_or(argc, argv, 1, 2000), argc <= 2);
    long long took_ns = now_ns() - start_ns;
    if (argc > 2) {
        FILE *log = fopen(argv[2], "a");
        CHECK(log && fprintf(log, "%lld\n", took_ns) > 0 && fclose(log) == 0);
    }
    return 0;
}
