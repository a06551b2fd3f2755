// Goes once through frames of many kinds, in few enough instructions for each to be checked.
// Earlier calls leave return addresses in the frames of later ones. With an argument, it generates
// code too.
#include "tests/targets/target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#define PLAIN __attribute__((noinline)) static

static volatile long sink;
static jmp_buf way_out;

PLAIN long recurse(long depth)
{
    return depth < 2 ? sink++ : recurse(depth - 1) * recurse(depth - 2);
}

PLAIN long leaves_slots_stale(long index)
{
    volatile long slots[40];
    slots[index] = recurse(2);
    return slots[index];
}

PLAIN long grows(long size)
{
    volatile char *room = __builtin_alloca(size);
    room[0] = (char)leaves_slots_stale(size % 40);
    return room[0];
}

PLAIN long realigns(long size)
{
    _Alignas(64) volatile char line[64];
    volatile char *varying = __builtin_alloca(size);
    line[1] = varying[0] = (char)grows(size);
    return line[1] + varying[0];
}

PLAIN long adds(int count, ...)
{
    va_list numbers;
    va_start(numbers, count);
    long sum = 0;
    while (count--)
        sum += recurse(va_arg(numbers, int));
    va_end(numbers);
    return sum;
}

PLAIN long chooses(long which)
{
    volatile long slots[9];
    slots[8] = sink;
    switch (which) {
    case 0:
        return recurse(3);
    case 1:
        return grows(100) + 1;
    case 2:
        return realigns(24) + slots[8];
    case 3:
        return adds(8, 1, 2, 1, 2, 1, 2, 1, 2);
    case 4:
        return leaves_slots_stale(3);
    default:
        return 0;
    }
}

static long (*volatile indirect)(long) = chooses;

PLAIN long jumps_on(long which)
{
    sink += recurse(1);
    return indirect(which);
}

PLAIN int compares(const void *a, const void *b)
{
    return (int)(*(const long *)a - *(const long *)b + recurse(1) % 1);
}

PLAIN void leaves_at_last(void)
{
    if (sink++ % 4 == 0)
        longjmp(way_out, 1);
}

PLAIN _Noreturn void never_returns(void)
{
    for (volatile long slots[20];; slots[0] = recurse(2), slots[1] = slots[0])
        leaves_at_last();
}

PLAIN void ends_in_a_call(void)
{
    sink += recurse(4);
    never_returns();
}

// Each takes a list of functions, and calls the first with the rest.
__asm__(".pushsection .rodata; .p2align 2; generated:"
#ifdef __aarch64__
        "linked: stp x29, x30, [sp, -16]!; mov x29, sp; sub sp, sp, 64; ldr x1, [x0], 8; blr x1;"
        "    mov sp, x29; ldp x29, x30, [sp], 16; ret;"
        "unlinked: str x30, [sp, -80]!; ldr x1, [x0], 8; blr x1; ldr x30, [sp], 80; ret;"
        "uses_fp: stp x29, x30, [sp, -48]!; add x29, sp, 24; ldr x1, [x0], 8; blr x1;"
        "    ldp x29, x30, [sp], 48; ret;"
        "keeps_sp: stp x19, x30, [sp, -16]!; mov x19, sp; sub x2, sp, 200; and sp, x2, -64;"
        "    ldr x1, [x0], 8; blr x1; mov sp, x19; ldp x19, x30, [sp], 16; ret;"
        "threaded: str x30, [sp, -16]!; ldr x1, [x0], 8; blr x1; adr x2, 1f; br x2;"
        "    1: ldr x30, [sp], 16; ret;"
#else
        "linked: push %rbp; mov %rsp, %rbp; sub $64, %rsp; add $8, %rdi; call *-8(%rdi); leave; "
        "ret;"
        "unlinked: sub $72, %rsp; add $8, %rdi; call *-8(%rdi); add $72, %rsp; ret;"
        "uses_fp: push %rbp; sub $32, %rsp; lea 8(%rsp), %rbp; add $8, %rdi; call *-8(%rdi);"
        "    add $32, %rsp; pop %rbp; ret;"
        "keeps_sp: push %rbx; mov %rsp, %rbx; sub $200, %rsp; and $-64, %rsp; add $8, %rdi;"
        "    call *-8(%rdi); mov %rbx, %rsp; pop %rbx; ret;"
        "threaded: push %rax; add $8, %rdi; call *-8(%rdi); lea 1f(%rip), %rax; jmp *%rax;"
        "    1: pop %rax; ret;"
#endif
        "generated_end: .popsection");
__attribute__((visibility("hidden"))) extern const char generated[], linked[], unlinked[],
    uses_fp[], keeps_sp[], threaded[], generated_end[];

typedef long chained(void *const *rest);

PLAIN long passes_on(void *const *rest)
{
    return ((chained *)rest[0])(rest + 1) + 1;
}

PLAIN long ends_the_chain(void *const *rest)
{
    return recurse(2) + !rest;
}

PLAIN void runs_generated_code(void)
{
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, generated, generated_end - generated);
    __builtin___clear_cache(code, code + (generated_end - generated));
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    void *kinds[] = {code + (linked - generated),   code + (unlinked - generated),
                     code + (uses_fp - generated),  code + (keeps_sp - generated),
                     code + (threaded - generated), passes_on};
    enum { COUNT = sizeof(kinds) / sizeof(*kinds) };
    for (int i = 0; i < COUNT * COUNT; i++)
        passes_on((void *[]){kinds[i / COUNT], kinds[i % COUNT], kinds[0], ends_the_chain});
}

int main(int argc, char **argv)
{
    for (long which = 0; which < 6; which++)
        sink += recurse(6) + jumps_on(which);
    long numbers[] = {5, 3, 8, 1};
    qsort(numbers, 4, sizeof(*numbers), compares);
    char text[64];
    sink += snprintf(text, sizeof(text), "%s %g", argv[0], 0.5) + now_ns();
    if (!setjmp(way_out))
        ends_in_a_call();
    if (argc > 1)
        runs_generated_code();
    return 0;
}
