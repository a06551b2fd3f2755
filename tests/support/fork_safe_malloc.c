// Linked into the sanitized pmp. glibc's allocator can be used in the child of a program with
// threads, but AddressSanitizer's, in gcc 12, is left locked there if another thread was in it. So
// a fork waits here until none is.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// The sanitizer allocates while it starts, before it can check anything or pass on a call.
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

void *sanitizer_malloc(size_t size) __asm__("__interceptor_malloc");
void *sanitizer_calloc(size_t count, size_t size) __asm__("__interceptor_calloc");
void *sanitizer_realloc(void *block, size_t size) __asm__("__interceptor_realloc");
void *sanitizer_reallocarray(void *block, size_t count,
                             size_t size) __asm__("__interceptor_reallocarray");
void sanitizer_free(void *block) __asm__("__interceptor_free");

static atomic_int inside, forking;
static _Thread_local int depth; // the thread that forks, and one that is inside, may go on

UNCHECKED static void wait_for_zero(atomic_int *count)
{
    static const struct timespec moment = {.tv_nsec = 20000};
    while (*count)
        syscall(SYS_nanosleep, &moment, NULL);
}

UNCHECKED static bool enter(void)
{
    if (depth++)
        return false;
    for (inside++; forking; inside++) {
        inside--;
        wait_for_zero(&forking);
    }
    return true;
}

UNCHECKED static void *leave(bool is_outermost, void *result)
{
    depth--;
    inside -= is_outermost;
    return result;
}

UNCHECKED void *malloc(size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, sanitizer_malloc(size));
}

UNCHECKED void *calloc(size_t count, size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, sanitizer_calloc(count, size));
}

UNCHECKED void *realloc(void *block, size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, sanitizer_realloc(block, size));
}

UNCHECKED void *reallocarray(void *block, size_t count, size_t size)
{
    bool is_outermost = enter();
    return leave(is_outermost, sanitizer_reallocarray(block, count, size));
}

UNCHECKED void free(void *block)
{
    bool is_outermost = enter();
    sanitizer_free(block);
    leave(is_outermost, NULL);
}

static void before_fork(void)
{
    depth++;
    forking++;
    wait_for_zero(&inside);
}

static void in_parent(void)
{
    forking--;
    depth--;
}

static void in_child(void)
{
    inside = forking = 0;
    depth--;
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
