// brief MICROSECONDS [LOG]: spins for that long, adds the nanoseconds it took to the log, and
// exits.
#include "tests/targets/target.h"

FRAME void work(long duration_us)
{
    spin_ns(duration_us * 1000);
}

int main(int argc, char **argv)
{
    int64_t start_ns = now_ns();
    work(argument_or(argc, argv, 1, 2000));
    long long took_ns = now_ns() - start_ns;
    if (argc > 2) {
        FILE *log = fopen(argv[2], "a");
        CHECK(log && fprintf(log, "%lld\n", took_ns) > 0 && fclose(log) == 0);
    }
    return 0;
}
