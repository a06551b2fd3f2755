// relayed poll|pause: waits through three functions like those that glibc has from 2.41.
#include "tests/targets/target.h"

#include <sys/syscall.h>

long trap(const int *flags, long number, long a, long b, long c);
__asm__(".text; .type trap, @function; trap: .cfi_startproc; testb $8, (%rdi); jnz 1f;"
        "mov %rsi, %rax; mov %rdx, %rdi; mov %rcx, %rsi; mov %r8, %rdx; syscall; 1: ret;"
        ".cfi_endproc; .size trap, . - trap; .fill 64, 1, 0xcc");

static int flags;

FRAME long inner_relay(long number, long a, long b, long c)
{
    return trap(&flags, number, a, b, c);
}

FRAME long outer_relay(long number, long a, long b, long c)
{
    long result = inner_relay(number, a, b, c);
    return result < 0 ? -1 : result;
}

FRAME void own_poll(void)
{
    outer_relay(SYS_poll, 0, 0, -1);
}

FRAME void own_pause(void)
{
    inner_relay(SYS_pause, 0, 0, 0);
}

int main(int argc, char **argv)
{
    announce_ready();
    (argc > 1 && strcmp(argv[1], "poll") == 0 ? own_poll : own_pause)();
    return 1;
}
