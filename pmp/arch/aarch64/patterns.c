// Short, fixed sequences of code.
#include "pmp/arch/instruction.h"

#include <sys/syscall.h>

static bool loads_number(struct instruction instruction, long number)
{
    return instruction.kind == INSTRUCTION_CONSTANT && instruction.destination == NUMBER_REGISTER &&
           instruction.value == number;
}

static bool makes_syscall(struct code_reader reader, uint64_t addr, long number)
{
    return loads_number(instruction_at(reader, addr), number) &&
           code_word_at(reader, addr + INSTRUCTION_SIZE) == WORD_SVC;
}

bool code_follows_call(struct code_reader reader, uint64_t addr)
{
    return addr % INSTRUCTION_SIZE == 0 &&
           instruction_calls(instruction_at(reader, addr - INSTRUCTION_SIZE));
}

bool code_follows_syscall(struct code_reader reader, uint64_t addr)
{
    return code_word_at(reader, addr - INSTRUCTION_SIZE) == WORD_SVC;
}

// The vdso has no unwind entry for it, so its second instruction counts too.
bool code_is_signal_return(struct code_reader reader, uint64_t addr)
{
    return makes_syscall(reader, addr, SYS_rt_sigreturn) ||
           makes_syscall(reader, addr - INSTRUCTION_SIZE, SYS_rt_sigreturn);
}

// musl's outermost frames are found by their prologues here.
bool code_exits_with_result(struct code_reader reader, uint64_t addr)
{
    (void)reader, (void)addr;
    return false;
}

bool code_starts_thread(struct code_reader reader, uint64_t addr)
{
    // blr x1
    return code_word_at(reader, addr - INSTRUCTION_SIZE) == 0xd63f0020 &&
           makes_syscall(reader, addr, SYS_exit);
}

// musl's entry point makes no call: it jumps, with a null return address.
bool code_starts_program(struct code_reader reader, uint64_t addr)
{
    (void)reader, (void)addr;
    return false;
}

bool code_loads_syscall_number(struct bytes code, long number)
{
    for (struct cursor in = cursor_at(code, 0); cursor_remaining(&in) >= INSTRUCTION_SIZE;)
        if (loads_number(instruction_of_word(cursor_uint(&in, INSTRUCTION_SIZE)), number))
            return true;
    return false;
}

bool code_follows_epilogue(struct code_reader reader, uint64_t addr)
{
    enum { MOST_BETWEEN = 8 };
    for (uint64_t back = 1; back <= MOST_BETWEEN; back++) {
        struct instruction before = instruction_at(reader, addr - back * INSTRUCTION_SIZE);
        if (!instruction_runs_on(before))
            return false;
        if (instruction_writes(before, GENERAL_SP))
            return before.writeback > 0 || (before.kind == INSTRUCTION_MOVE &&
                                            before.source == GENERAL_SP && before.value > 0);
    }
    return false;
}

int64_t code_pushed_by_stub(struct code_reader reader, uint64_t addr)
{
    enum { STUB_SIZE = 16, PUSHED = 16 };
    return code_word_at(reader, addr - STUB_SIZE) == WORD_SAVES_FOR_LOADER ? PUSHED : 0;
}

static bool adds_register_to_sp(struct instruction sum)
{
    enum { FIRST_FREE = 4, LAST_FREE = 5 };
    return sum.kind == INSTRUCTION_SUM && sum.destination == GENERAL_SP &&
           sum.second >= FIRST_FREE && sum.second <= LAST_FREE;
}

// The ordinary return shares it: with nothing to add, or since gcc 14 with a branch around it.
bool code_enters_handler(struct code_window *window, uint64_t pc)
{
    struct code_reader reader = window->reader;
    return adds_register_to_sp(instruction_at(reader, pc - INSTRUCTION_SIZE)) ||
           adds_register_to_sp(instruction_at(reader, pc)) ||
           (instruction_at(reader, pc).kind == INSTRUCTION_BRANCH &&
            adds_register_to_sp(instruction_at(reader, pc + INSTRUCTION_SIZE)));
}

bool code_is_cancellation_point(struct code_reader reader, uint64_t addr)
{
    // perhaps bti c; then ldr w0, [x0]; a branch; mov x8, x1
    addr += code_word_at(reader, addr) == WORD_BTI ? INSTRUCTION_SIZE : 0;
    return code_word_at(reader, addr) == 0xb9400000 &&
           instruction_at(reader, addr + INSTRUCTION_SIZE).kind == INSTRUCTION_BRANCH &&
           code_word_at(reader, addr + UINT64_C(2) * INSTRUCTION_SIZE) == 0xaa0103e8;
}

// An older glibc's: "mov x0, x19; cbnz x0, setcontext; b exit".
bool code_jumps_out_of_context(struct code_reader reader, uint64_t pc)
{
    pc += instruction_at(reader, pc).kind == INSTRUCTION_PADDING ? INSTRUCTION_SIZE : 0;
    return code_word_at(reader, pc) == 0xaa1303e0 &&
           (code_word_at(reader, pc + INSTRUCTION_SIZE) & 0xff00001f) == 0xb5000000 &&
           instruction_at(reader, pc + 2UL * INSTRUCTION_SIZE).kind == INSTRUCTION_JUMP;
}
