#include "pmp/arch/registers.h"

#include <ucontext.h>

enum { RDX = 1, RSI = 4, RDI = 5, R8 = 8, R9 = 9, R10 = 10 };

struct registers registers_of_blocked(const struct syscall *call, uint64_t sp, uint64_t pc)
{
    // Some unwind rules need these: vfork keeps its return address in rdi.
    static const int argument_registers[] = {RDI, RSI, RDX, R10, R8, R9};
    struct registers registers = {.in_syscall = call->number >= 0};
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    for (int i = 0; registers.in_syscall && i < SYSCALL_ARGUMENTS; i++)
        registers_set(&registers, argument_registers[i], call->arguments[i]);
    return registers;
}

struct registers registers_of_stopped(const user_registers *user)
{
    return (struct registers){
        .value = {user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi, user->rbp,
                  user->rsp, user->r8, user->r9, user->r10, user->r11, user->r12, user->r13,
                  user->r14, user->r15, user->rip},
        .known = (1u << REGISTER_COUNT) - 1,
        // The syscall instruction leaves its return address in rcx. After an interrupt orig_rax
        // is negative, and after the kernel has redirected the thread the two differ.
        .in_syscall = (int64_t)user->orig_rax >= 0 && user->rcx == user->rip,
    };
}

struct syscall registers_syscall(const user_registers *user)
{
    int64_t number = (int64_t)user->orig_rax;
    return (struct syscall){number < 0 ? -1 : number,
                            {user->rdi, user->rsi, user->rdx, user->r10, user->r8, user->r9}};
}

int64_t registers_syscall_result(const user_registers *user)
{
    return (int64_t)user->rax;
}

uint64_t registers_thread_pointer(const user_registers *user)
{
    return user->fs_base;
}

bool registers_are_64_bit(const user_registers *user)
{
    enum { USER32_CODE_SEGMENT = 0x23 };
    return user->cs != USER32_CODE_SEGMENT;
}

size_t signal_frame_offset(int number)
{
    static const int slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}
