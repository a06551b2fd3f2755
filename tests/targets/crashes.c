// Dies in the way that its argument names, in a second thread, once a byte comes on stdin.
#include "target.h"

#include <assert.h>
#include <signal.h>
#include <sys/mman.h>

static volatile int zero;

static inline __attribute__((always_inline)) void store(volatile int *place)
{
    *place = 1; // waits: store
}

FRAME void write_to(uintptr_t addr)
{
    store((int *)addr);
}

FRAME void null(void)
{
    write_to(0x10);
}

FRAME void wild(void)
{
    write_to(0xdeadbeefdeadbeef);
}

FRAME void read_only(void)
{
    write_to((uintptr_t)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

FRAME void short_file(void)
{
    write_to((uintptr_t)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0));
}

FRAME void bad_call(void)
{
    void (*volatile nothing)(void) = (void (*)(void))(uintptr_t)zero;
    nothing(); // waits: call
}

FRAME void recurse(void)
{
    volatile char room[1000] = {1};
    if (room[0])
        recurse();
}

FRAME void give_up(int signal)
{
    (void)signal;
    abort();
}

FRAME void handled_call(void)
{
    signal(SIGSEGV, give_up);
    bad_call();
}

FRAME void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    abort();
}

FRAME void handled_twice(void)
{
    signal(SIGABRT, raise_again);
    handled_call();
}

FRAME void handled_recursion(void)
{
    signal(SIGSEGV, give_up);
    recurse();
}

// Just above a stack that is far from full.
FRAME void overrun(void)
{
    char *above = (char *)(((uintptr_t)pthread_self() | 4095) + 1);
    CHECK(mmap(above, 4096, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == above);
    write_to((uintptr_t)above);
}

FRAME void large_file(void)
{
    signal(SIGXFSZ, SIG_DFL);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 30, 1 << 30}) == 0);
    CHECK(ftruncate(memfd_create("large", 0), (off_t)2 << 30) == 0);
}

FRAME void divide(void)
{
    zero = getpid() / zero;
}

FRAME void assertion(void)
{
    assert(zero == 1);
}

FRAME void *worker(void *way)
{
    static const struct {
        const char *name;
        void (*die)(void);
    } ways[] = {{"null", null},
                {"wild", wild},
                {"read_only", read_only},
                {"short_file", short_file},
                {"bad_call", bad_call},
                {"recurse", recurse},
                {"divide", divide},
                {"handled_call", handled_call},
                {"handled_twice", handled_twice},
                {"handled_recursion", handled_recursion},
                {"overrun", overrun},
                {"large_file", large_file},
                {"assertion", assertion}};
    char byte;
    announce_ready();
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
        if (strcmp(way, ways[i].name) == 0)
            ways[i].die();
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    // So that what lies just above the thread's stack is nothing that matters.
    CHECK(mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    pthread_join(start_thread_with(worker, argv[1]), NULL);
    return 0;
}
