#include "pmp/arch/registers.h"

#include <errno.h>

enum { RDX = 1, RSI = 4, RDI = 5, R8 = 8, R9 = 9, R10 = 10 };

// The kernel's own results for a call that it will make again; a program never sees them.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516, HIGHEST_ERRNO = 4095 };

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

static enum call_outcome outcome_of(uint64_t result)
{
    uint64_t code = -result;
    if (code == EINTR)
        return CALL_GIVES_EINTR;
    if (code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK)
        return CALL_RESUMES;
    return code && code <= HIGHEST_ERRNO ? CALL_FAILED : CALL_SUCCEEDED;
}

struct cpu_state cpu_state_decode(const kernel_registers *set, size_t size)
{
    enum { USER32_CODE_SEGMENT = 0x23 };
    if (size != sizeof(*set) || set->cs == USER32_CODE_SEGMENT)
        return (struct cpu_state){.is_32_bit = true, .call.number = -1};
    // After an interrupt, as against a system call, orig_rax is negative.
    bool has_call = (int64_t)set->orig_rax >= 0;
    return (struct cpu_state){
        .registers.value = {set->rax, set->rdx, set->rcx, set->rbx, set->rsi, set->rdi, set->rbp,
                            set->rsp, set->r8, set->r9, set->r10, set->r11, set->r12, set->r13,
                            set->r14, set->r15, set->rip},
        .registers.known = ALL_REGISTERS,
        // The syscall instruction leaves its return address in rcx. After the kernel has
        // redirected the thread the two differ.
        .registers.in_syscall = has_call && set->rcx == set->rip,
        .thread_pointer = set->fs_base,
        .call = {has_call ? (long)set->orig_rax : -1,
                 {set->rdi, set->rsi, set->rdx, set->r10, set->r8, set->r9}},
        .outcome = has_call ? outcome_of(set->rax) : CALL_NONE,
    };
}

void kernel_registers_repeat_call(kernel_registers *set)
{
    set->rax = -ERESTARTNOHAND;
}
