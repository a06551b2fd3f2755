#include "pmp/arch/registers.h"

#include "pmp/arch/instruction.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

enum { HIGHEST_ERRNO = 4095, TAG_SHIFT = 56 };

// Nothing in the registers shows it, and only a breakpoint needs it.
bool registers_await_result(const struct registers *registers)
{
    (void)registers;
    return false;
}

// A call that goes on in restart_syscall has that one's number.
bool registers_fit_one_call(const struct registers *a, const struct registers *b)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (number != REGISTER_RESULT && number != NUMBER_REGISTER && registers_has(a, number) &&
            registers_has(b, number) && a->value[number] != b->value[number])
            return false;
    return true;
}

static uint64_t without_tag(uint64_t pc)
{
    return pc & ((UINT64_C(1) << TAG_SHIFT) - 1);
}

struct registers registers_of_blocked(const struct syscall *call, uint64_t sp, uint64_t pc)
{
    struct registers registers = {.in_syscall = call->number >= 0};
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, without_tag(pc));
    for (int i = 0; registers.in_syscall && i < SYSCALL_ARGUMENTS; i++)
        registers_set(&registers, i, call->arguments[i]);
    return registers;
}

const uint64_t perf_register_mask = ALL_REGISTERS;

// A fault looks like a call here. A walk tells them apart, by the code.
struct registers registers_of_perf(const uint64_t *values, bool in_kernel)
{
    struct registers registers = {.known = ALL_REGISTERS, .in_syscall = in_kernel};
    memcpy(registers.value, values, sizeof(registers.value));
    registers.value[REGISTER_PC] = without_tag(values[REGISTER_PC]);
    return registers;
}

static bool has_just_executed(const kernel_registers *set)
{
    for (int number = 0; number < REGISTER_SP; number++)
        if (set->regs[number])
            return false;
    return true;
}

// For a core whose files are missing. Once the call has ended, its result replaces the address.
static bool has_futex_arguments(const kernel_registers *set, const struct code_reader *memory)
{
    uint32_t value;
    int operation = (int)set->regs[1] & FUTEX_CMD_MASK;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
           memory->read(memory->context, set->regs[0], &value, sizeof(value)) == sizeof(value) &&
           value == (uint32_t)set->regs[2];
}

// The kernel has sent it back to the call's instruction, with the arguments as they were. A thread
// that is about to make the call for the first time looks the same.
static void decode_rewound_call(struct cpu_state *cpu)
{
    cpu->registers.value[REGISTER_PC] += INSTRUCTION_SIZE;
    cpu->outcome = syscall_is_restart(cpu->call.number) || syscall_continues_in_restart(&cpu->call)
                       ? CALL_CONTINUES
                       : CALL_RESUMES;
}

static void decode_ended_call(struct cpu_state *cpu)
{
    uint64_t code = -cpu->result;
    cpu->outcome = code == EINTR                   ? CALL_GIVES_EINTR
                   : code && code <= HIGHEST_ERRNO ? CALL_FAILED
                                                   : CALL_SUCCEEDED;
    cpu->call.arguments[0] = UINT64_MAX;
    cpu->lacks_first_argument = true;
}

struct cpu_state cpu_state_decode(const kernel_registers *set, size_t size,
                                  struct cpu_extras extras)
{
    if (size != sizeof(*set))
        return (struct cpu_state){.is_32_bit = true, .call.number = -1};
    struct cpu_state cpu = {.registers.known = ALL_REGISTERS,
                            .thread_pointer = extras.thread_pointer,
                            .call.number = -1,
                            .result = set->regs[0]};
    uint64_t pc = without_tag(set->pc);
    memcpy(cpu.registers.value, set->regs, sizeof(set->regs));
    cpu.registers.value[REGISTER_SP] = set->sp;
    cpu.registers.value[REGISTER_PC] = pc;
    memcpy(cpu.call.arguments, set->regs, sizeof(cpu.call.arguments));
    if (has_just_executed(set)) {
        cpu.call.number = SYS_execve;
        cpu.outcome = CALL_SUCCEEDED;
        return cpu;
    }

    long number = (int)set->regs[NUMBER_REGISTER];
    uint32_t code[2] = {0};
    if (!extras.memory || !syscall_name(number))
        return cpu;
    extras.memory->read(extras.memory->context, pc - INSTRUCTION_SIZE, code, sizeof(code));
    bool is_rewound = code[0] ? code[1] == WORD_SVC && syscall_may_wait(number)
                              : number == SYS_futex && has_futex_arguments(set, extras.memory);
    cpu.lacks_code = !code[0] && !is_rewound;
    if (!is_rewound && code[0] != WORD_SVC)
        return cpu;
    cpu.call.number = number;
    cpu.registers.in_syscall = true;
    (is_rewound ? decode_rewound_call : decode_ended_call)(&cpu);
    return cpu;
}

void cpu_state_supply_first_argument(struct cpu_state *cpu, uint64_t value)
{
    cpu->call.arguments[0] = value;
    cpu->lacks_first_argument = false;
}

// The kernel turns to restart_syscall only if it finds the pc as it left it. A tag makes it differ,
// and the CPU drops that on its way back to the program.
void kernel_registers_repeat_call(kernel_registers *set, const struct cpu_state *cpu)
{
    kernel_registers_undo_result(set, cpu);
    if (cpu->outcome == CALL_CONTINUES)
        set->pc |= UINT64_C(1) << TAG_SHIFT;
}

void kernel_registers_undo_result(kernel_registers *set, const struct cpu_state *cpu)
{
    set->regs[0] = cpu->call.arguments[0];
    set->pc = cpu->registers.value[REGISTER_PC] - INSTRUCTION_SIZE;
}

// So a thread that is stopped again before it is back in its code seems to have lost another call.
// A tag in its pc would tell the two apart, but a signal's handler could see that.
void kernel_registers_leave_call(kernel_registers *set)
{
    (void)set;
}
