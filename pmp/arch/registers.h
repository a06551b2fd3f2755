// A thread's registers, as far as they are known.
#pragma once

#include "pmp/arch/machine.h"
#include "pmp/arch/syscall.h"

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known;  // a bit for each
    bool in_syscall; // the pc lies just after a system call that has not returned to the program
    bool has_bad_pc; // the thread has faulted because no code lies there
};

_Static_assert(REGISTER_COUNT < 64, "each register needs a bit of `known`");
#define ALL_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)

static inline bool registers_has(const struct registers *registers, int number)
{
    return registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

// These two do nothing on a CPU that has no link register.
static inline bool registers_link(const struct registers *registers, uint64_t *value)
{
    const int number = HAS_LINK_REGISTER ? REGISTER_LINK : 0;
    *value = registers->value[number];
    return HAS_LINK_REGISTER && registers_has(registers, number);
}

static inline void registers_set_link(struct registers *registers, uint64_t value)
{
    if (HAS_LINK_REGISTER)
        registers_set(registers, HAS_LINK_REGISTER ? REGISTER_LINK : 0, value);
}

// What /proc shows of a blocked thread.
struct registers registers_of_blocked(const struct syscall *call, uint64_t sp, uint64_t pc);

// In a snapshot: the kernel is still at work on the call.
bool registers_await_result(const struct registers *registers);
// Of two moments in a system call, or just after one: whether all that both know is the same,
// except the result.
bool registers_fit_one_call(const struct registers *a, const struct registers *b);

// The registers that perf events are asked for, a bit for each; REGISTER_COUNT values then come.
extern const uint64_t perf_register_mask;
// `in_kernel` says that the timer found the thread in the kernel.
struct registers registers_of_perf(const uint64_t *values, bool in_kernel);

// How a stop has left the system call that a thread was in.
enum call_outcome {
    CALL_NONE,
    CALL_SUCCEEDED,
    CALL_FAILED,
    CALL_GIVES_EINTR, // it was waiting, and the program will see that it was interrupted
    CALL_RESUMES,     // it was waiting, and the kernel will make the call again
    CALL_CONTINUES,   // it was waiting, and will wait out the rest in restart_syscall
};

// All that the kernel's register set says of a thread.
struct cpu_state {
    bool is_32_bit; // then nothing else is known
    struct registers registers;
    uint64_t thread_pointer;
    struct syscall call;
    enum call_outcome outcome;
    uint64_t result;           // of a call that has succeeded
    bool lacks_first_argument; // the result has taken its place, and it reads as -1
    bool lacks_code;           // so it may be in a call although none is given
};

// What the main register set lacks on some CPUs.
struct cpu_extras {
    uint64_t thread_pointer; // from THREAD_POINTER_NOTE
    // Where MACHINE_FORGETS_CALL, only the code shows that the thread is in a call. NULL if it is
    // known to be in none.
    const struct code_reader *memory;
};

// `size` is how much of the set the kernel filled.
struct cpu_state cpu_state_decode(const kernel_registers *set, size_t size,
                                  struct cpu_extras extras);
// For one that `lacks_first_argument`.
void cpu_state_supply_first_argument(struct cpu_state *cpu, uint64_t value);

static inline bool cpu_state_was_waiting(const struct cpu_state *cpu)
{
    return cpu->outcome == CALL_GIVES_EINTR || cpu->outcome == CALL_RESUMES ||
           cpu->outcome == CALL_CONTINUES;
}

// Changes the set of a thread that was waiting so that its call is made again. A signal handler
// that runs first prevents that, except where MACHINE_FORGETS_CALL.
void kernel_registers_repeat_call(kernel_registers *set, const struct cpu_state *cpu);
// The same for a call that has returned a count. This one is made again even after a handler.
void kernel_registers_undo_result(kernel_registers *set, const struct cpu_state *cpu);
// Has a call that has returned count as over, as it will once the thread runs again; if the CPU
// has a way to say so.
void kernel_registers_leave_call(kernel_registers *set);
