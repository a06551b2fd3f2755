// relayed poll|pause: waits through three functions like those that glibc has from 2.41.
#include "tests/targets/target.h"

#include <sys/syscall.h>

long trap(const int *flags, long number, long a, long b, long c);
__asm__(".text; .type trap, @function; trap: .cfi_startproc;" BY_CPU(
    "testb $8, (%rdi); jnz 1f;"
    "mov %rsi, %rax; mov %rdx, %rdi; mov %rcx, %rsi; mov %r8, %rdx; syscall;",
    "ldr w0, [x0]; tbnz w0, 3, 1f;"
    "mov x8, x1; mov x0, x2; mov x1, x3; mov x2, x4; mov x3, 0; svc 0;") "1: ret; .cfi_endproc; "
                                                                         ".size trap, . - trap; "
                                                                         ".fill 64, 1, 0xcc");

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
    outer_relay(BY_CPU(SYS_poll, SYS_ppoll), 0, 0, BY_CPU(-1, 0));
}

FRAME void own_pause(void)
{
    inner_relay(BY_CPU(SYS_pause, SYS_ppoll), 0, 0, 0);
}

int main(int argc, char **argv)
{
    announce_ready();
    (argc > 1 && strcmp(argv[1], "poll") == 0 ? own_poll : own_pause)();
    return 1;
}
