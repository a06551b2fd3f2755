// Waits in a function that has no frame, and that only plain_caller calls by its name. With FALLS
// or POINTS defined, other_caller has got there first.
#include "tests/targets/target.h"

#pragma GCC visibility push(hidden)
void prepare_and_wait(int *futex), wait_in(int *futex, long operation, long value, long timeout);
#pragma GCC visibility pop
#define FUNCTION(name, code)                                                                   \
    ".type " name ", @function; " name ": .cfi_startproc; " code "; .cfi_endproc; .size " name \
    ", . - " name ";"
#ifdef FALLS
#define GAP ""
#else
#define GAP "; ret"
#endif
__asm__(".text;" FUNCTION("prepare_and_wait",
                          BY_CPU("mov $128, %esi; xor %edx, %edx; xor %ecx, %ecx",
                                 "mov x1, 128; mov x2, 0; mov x3, 0") GAP)
            FUNCTION("wait_in", BY_CPU("mov %rcx, %r10; mov $202, %eax; syscall; ret",
                                       "mov x8, 98; svc 0; ret")));

static int futex;

FRAME void plain_caller(void)
{
    wait_in(&futex, 128, 0, 0);
}

FRAME void other_caller(void)
{
#if defined(FALLS)
    prepare_and_wait(&futex);
#elif defined(POINTS)
    __typeof__(wait_in) *volatile pointer = wait_in;
    pointer(&futex, 128, 0, 0);
#endif
}

int main(int argc, char **argv)
{
    announce_ready();
    void (*volatile first)(void) = other_caller;
    first();
    plain_caller();
    return argc + !argv;
}
