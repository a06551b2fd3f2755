// Threads whose stacks and unwind tables are built to mislead, loop or crash a profiler.
#include "tests/targets/target.h"

#include <sys/mman.h>

// Sleeps and spins by turns.
#define LOOP                                                                 \
    BY_CPU("1: mov $35, %eax; lea nap(%rip), %rdi; xor %esi, %esi; syscall;" \
           "mov $99999, %ecx; 2: loop 2b; jmp 1b",                           \
           "1: mov x8, 101; adr x0, nap; mov x1, 0; svc 0;"                  \
           "mov x2, 50000; 2: subs x2, x2, 1; b.ne 2b; b 1b")

#define SPIN_WITH_CFI(name, cfi)                                                           \
    void *name(void *);                                                                    \
    __asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc; " cfi "; " LOOP \
            "; .cfi_endproc; .size " #name ", . - " #name)

__attribute__((used)) static const struct timespec nap = {0, 300 * 1000};

// The frame address is an expression that jumps to itself.
SPIN_WITH_CFI(endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
// It is INT64_MIN / -1.
SPIN_WITH_CFI(overflowing_division,
              ".cfi_escape 0x0f, 12, 0x0e, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x09, 0xff, 0x1b");
// The frame is its own caller.
SPIN_WITH_CFI(no_progress, BY_CPU(".cfi_def_cfa %rsp, 0; .cfi_same_value %rip",
                                  "adr x30, 2f; .cfi_same_value x30"));
// The frame address is in register 200.
SPIN_WITH_CFI(wild_register, ".cfi_escape 0x0c, 0xc8, 0x01, 8");

FRAME void *wild_stack_pointer(void *unused)
{
    __asm__ volatile(BY_CPU("mov $16, %rsp;", "mov x0, 16; mov sp, x0;") LOOP);
    return unused;
}

// Generated code whose frame pointer points at itself.
FRAME void *circular_frames(void *unused)
{
#ifdef __aarch64__
    // mov x29, sp; stp x29, x0, [sp]; 1: x0 to x3 = 0; mov x8, ppoll; svc 0; b 1b
    static const uint32_t code[] = {0x910003fd, 0xa90003fd, 0xd2800000, 0xd2800001, 0xd2800002,
                                    0xd2800003, 0xd2800928, 0xd4000001, 0x17fffffa};
#else
    // push %rdi; push %rsp; mov %rsp, %rbp; mov %rbp, (%rbp); 1: mov $pause, %eax; syscall; jmp 1b
    static const char code[] = "\x57\x54\x48\x89\xe5\x48\x89\x6d\0\xb8\x22\0\0\0\x0f\x05\xeb\xf7";
#endif
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof(code));
    __builtin___clear_cache(page, page + sizeof(code));
    ((void (*)(char *))page)(page + 16);
    return unused;
}

int main(void)
{
    void *(*const bodies[])(void *) = {endless_expression, overflowing_division, no_progress,
                                       wild_register,      wild_stack_pointer,   circular_frames};
    for (size_t i = 0; i < sizeof(bodies) / sizeof(bodies[0]); i++)
        start_thread_with(bodies[i], NULL);
    announce_ready();
    wait_for_end_of_input();
    _exit(0);
}
