// long_calls fork|populate [busy]: a second thread computes, and makes a long call in the kernel,
// in turn. The main thread wakes every few milliseconds, or with `busy` never sleeps. For each line
// of input, it prints how many nanoseconds the calls have taken so far.
#include "tests/targets/target.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

static _Atomic int64_t in_calls_ns;

static void *touch(size_t size, int flags)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

FRAME void long_call(int forks)
{
    enum { SIZE = 64 << 20 };
    if (!forks)
        munmap(touch(SIZE, MAP_POPULATE), SIZE);
    else if (fork() == 0)
        _exit(0);
}

FRAME void compute(void)
{
    spin_ns((20 + lrand48() % 20) * 1000 * 1000);
}

FRAME void *caller(void *forks)
{
    name_thread("caller");
    for (;;) {
        int64_t start_ns = now_ns();
        long_call(forks != NULL);
        in_calls_ns += now_ns() - start_ns;
        compute();
    }
    return NULL;
}

// A fork copies the table of each small page. These are all one page of zeros, so they take no
// memory; the write makes the kernel copy their tables.
static void fill_page_tables(void)
{
    const size_t size = (size_t)4 << 30;
    volatile char *memory = touch(size, MAP_NORESERVE);
    CHECK(madvise((void *)memory, size, MADV_NOHUGEPAGE) == 0);
    memory[0] = 1;
    for (size_t at = 0; at < size; at += 16 << 10)
        (void)memory[at];
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    int forks = strcmp(argv[1], "fork") == 0;
    signal(SIGCHLD, SIG_IGN);
    if (forks)
        fill_page_tables();
    start_thread_with(caller, forks ? argv : NULL);
    announce_ready();
    for (char byte;;) {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, argc > 2 ? 0 : 3) <= 0)
            continue;
        CHECK(read(STDIN_FILENO, &byte, 1) == 1);
        dprintf(STDOUT_FILENO, "%lld\n", (long long)in_calls_ns);
    }
}
