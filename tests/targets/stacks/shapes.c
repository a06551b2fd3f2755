// shapes SHAPE run|block: reaches `leaf` through an unusual stack, and spins or waits there.
#include "tests/targets/target.h"

#include <alloca.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

static bool blocks, waits_with_timeout;
static volatile bool is_in_loop;
static volatile long sink;

FRAME void leaf(void)
{
    int epoll_fd = epoll_create1(0);
    announce_ready();
    while (sink >= 0) {
        if (waits_with_timeout)
            epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, 1000 * 1000);
        else if (blocks)
            pause();
        else
            sink++;
    }
}

FRAME void handler(int signal)
{
    // On a busy machine the signal can come before ualarm has returned.
    if (is_in_loop)
        leaf();
    else
        ualarm(1000, 0);
    sink += signal;
}

FRAME void interrupted(void)
{
    ualarm(1000, 0);
    is_in_loop = true;
    while (sink >= 0)
        sink++;
}

FRAME void in_handler(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    interrupted();
    sink++;
}

FRAME void on_alternate_stack(void)
{
    enum { SIZE = 1 << 16 };
    CHECK(sigaltstack(&(stack_t){.ss_sp = malloc(SIZE), .ss_size = SIZE}, NULL) == 0);
    in_handler();
    sink++;
}

FRAME void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        leaf();
    sink++;
}

FRAME void deep(void)
{
    recurse(9999);
    sink++;
}

FRAME void megabyte(int depth)
{
    volatile char space[1 << 20];
    space[0] = 1;
    if (depth)
        megabyte(depth - 1);
    else
        leaf();
    sink += space[0];
}

FRAME void wide(void)
{
    megabyte(2);
    sink++;
}

FRAME void variable(void)
{
    volatile char *space = alloca(1000 + sink % 2);
    space[0] = 1;
    leaf();
    sink += space[0];
}

FRAME void variable_timed(void)
{
    waits_with_timeout = true;
    variable();
    sink++;
}

// Two of its arguments are pushed, so the caller's frame is larger than its prologue says.
FRAME void takes_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
    leaf();
    sink += a + b + c + d + e + f + g + h;
}

// It is reached through a jump table.
FRAME void pushes_arguments(void)
{
    switch (sink + 3) {
    case 0:
        sink += 5;
        break;
    case 1:
        sink *= 7;
        break;
    case 2:
        sink ^= 9;
        break;
    case 3:
        takes_eight(sink, sink, sink, sink, sink, sink, sink, sink);
        break;
    case 4:
        sink -= 11;
        break;
    case 5:
        sink <<= 2;
        break;
    default:
        break;
    }
    sink++;
}

__attribute__((noreturn)) FRAME void never_returns(void)
{
    leaf();
    abort();
}

FRAME void ends_in_a_call(void)
{
    never_returns();
}

FRAME void in_bare_call(void)
{
    announce_ready();
    for (;;)
        syscall(SYS_ppoll, 0, 0, 0, 0);
}

FRAME void vdso(void)
{
    announce_ready();
    while (now_ns()) {
    }
}

FRAME void plt(void)
{
    static const char *volatile text = "";
    announce_ready();
    while (!strlen(text)) {
    }
}

#ifdef __GLIBC__
FRAME void coroutine_body(void)
{
    leaf();
    sink++;
}

FRAME void coroutine(void)
{
    enum { SIZE = 1 << 16 };
    static ucontext_t own, other;
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = malloc(SIZE), .ss_size = SIZE};
    makecontext(&other, coroutine_body, 0);
    swapcontext(&own, &other);
}
#endif

// Alternate protections keep the kernel from merging them.
FRAME void many_mappings(void)
{
    for (int i = 0; i < 20000; i++)
        CHECK(mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    leaf();
    sink++;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
#define SHAPE(name) {#name, name}
        SHAPE(leaf),
        SHAPE(in_handler),
        SHAPE(on_alternate_stack),
        SHAPE(deep),
        SHAPE(wide),
        SHAPE(variable),
        SHAPE(variable_timed),
        SHAPE(pushes_arguments),
        SHAPE(ends_in_a_call),
        SHAPE(in_bare_call),
        SHAPE(vdso),
        SHAPE(plt),
        SHAPE(many_mappings),
#ifdef __GLIBC__
        SHAPE(coroutine),
#endif
    };
    CHECK(argc == 3);
    blocks = strcmp(argv[2], "block") == 0;
    for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
    return 1;
}
