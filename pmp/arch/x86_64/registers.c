#include "pmp/arch/registers.h"

#include <asm/perf_regs.h>
#include <errno.h>

enum { RAX = 0, RDX = 1, RCX = 2, RBX = 3, RSI = 4, RDI = 5, R8 = 8, R9 = 9, R10 = 10 };

// The kernel's own results for a call that it will make again; a program never sees them.
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };
enum { HIGHEST_ERRNO = 4095 };

static const int argument_registers[] = {RDI, RSI, RDX, R10, R8, R9};

bool registers_await_result(const struct registers *registers)
{
    return registers->in_syscall && (int64_t)registers->value[RAX] == -ENOSYS;
}

bool registers_fit_one_call(const struct registers *a, const struct registers *b)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (number != RAX && registers_has(a, number) && registers_has(b, number) &&
            a->value[number] != b->value[number])
            return false;
    return true;
}

struct registers registers_of_blocked(const struct syscall *call, uint64_t sp, uint64_t pc)
{
    // Some unwind rules need these: vfork keeps its return address in rdi.
    struct registers registers = {.in_syscall = call->number >= 0};
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    for (int i = 0; registers.in_syscall && i < SYSCALL_ARGUMENTS; i++)
        registers_set(&registers, argument_registers[i], call->arguments[i]);
    return registers;
}

// All up to the instruction pointer, and r8 to r15.
const uint64_t perf_register_mask = ((UINT64_C(2) << PERF_REG_X86_IP) - 1) | 0xff
                                                                                 << PERF_REG_X86_R8;

// The syscall instruction leaves its return address in rcx. After the kernel has redirected the
// thread the two differ.
static bool returns_from_syscall(const struct registers *registers)
{
    return registers->value[RCX] == registers->value[REGISTER_PC];
}

struct registers registers_of_perf(const uint64_t *values, bool in_kernel)
{
    static const int first[] = {RAX, RBX,         RCX,         RDX,        RSI,
                                RDI, REGISTER_FP, REGISTER_SP, REGISTER_PC};
    const int count = sizeof(first) / sizeof(*first);
    struct registers registers = {0};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, i < count ? first[i] : R8 + i - count, values[i]);
    registers.in_syscall = in_kernel && returns_from_syscall(&registers);
    return registers;
}

static enum call_outcome outcome_of(uint64_t result)
{
    uint64_t code = -result;
    if (code == EINTR)
        return CALL_GIVES_EINTR;
    if (code >= ERESTARTSYS && code <= ERESTART_RESTARTBLOCK)
        return code == ERESTART_RESTARTBLOCK ? CALL_CONTINUES : CALL_RESUMES;
    return code && code <= HIGHEST_ERRNO ? CALL_FAILED : CALL_SUCCEEDED;
}

struct cpu_state cpu_state_decode(const kernel_registers *set, size_t size,
                                  struct cpu_extras extras)
{
    (void)extras;
    enum { USER32_CODE_SEGMENT = 0x23 };
    if (size != sizeof(*set) || set->cs == USER32_CODE_SEGMENT)
        return (struct cpu_state){.is_32_bit = true, .call.number = -1};
    // After an interrupt, as against a system call, orig_rax is negative.
    bool has_call = (int64_t)set->orig_rax >= 0;
    struct cpu_state cpu = {
        .registers.value = {set->rax, set->rdx, set->rcx, set->rbx, set->rsi, set->rdi, set->rbp,
                            set->rsp, set->r8, set->r9, set->r10, set->r11, set->r12, set->r13,
                            set->r14, set->r15, set->rip},
        .registers.known = ALL_REGISTERS,
        .thread_pointer = set->fs_base,
        .call = {has_call ? (long)set->orig_rax : -1,
                 {set->rdi, set->rsi, set->rdx, set->r10, set->r8, set->r9}},
        .outcome = has_call ? outcome_of(set->rax) : CALL_NONE,
        .result = set->rax,
    };
    cpu.registers.in_syscall = has_call && returns_from_syscall(&cpu.registers);
    return cpu;
}

void cpu_state_supply_first_argument(struct cpu_state *cpu, uint64_t value)
{
    cpu->call.arguments[0] = value;
}

void kernel_registers_repeat_call(kernel_registers *set, const struct cpu_state *cpu)
{
    (void)cpu;
    set->rax = -ERESTARTNOHAND;
}

void kernel_registers_undo_result(kernel_registers *set, const struct cpu_state *cpu)
{
    (void)cpu;
    set->rax = -ERESTARTNOINTR;
}

void kernel_registers_leave_call(kernel_registers *set)
{
    set->orig_rax = -1;
}
