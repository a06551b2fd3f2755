#include "pmp/arch/glibc_sleep.h"

#include "pmp/arch/instruction.h"

#include <string.h>

// A word of the stack, taken for a return address, with the registers that the caller would have.
struct caller {
    uint64_t pc, sp, fp;
};

static bool is_code(struct bytes instruction, const char *code, size_t size)
{
    return instruction.size == size && memcmp(instruction.data, code, size) == 0;
}

// movl $0, offset(%rsp) or offset(%rbp)
static bool clears_int_at(struct bytes instruction, struct caller caller, uint64_t addr)
{
    int64_t above_sp = (int64_t)(addr - caller.sp), above_fp = (int64_t)(addr - caller.fp);
    const char by_sp[] = {'\xc7', 0x44, 0x24, (char)above_sp, 0, 0, 0, 0};
    const char by_fp[] = {'\xc7', 0x45, (char)above_fp, 0, 0, 0, 0};
    return (above_sp == (int8_t)above_sp && is_code(instruction, by_sp, sizeof(by_sp))) ||
           (above_fp == (int8_t)above_fp && is_code(instruction, by_fp, sizeof(by_fp)));
}

// Whether the code leads straight back to the call that it follows, and zeroes the futex and three
// arguments on the way.
static bool is_in_loop(struct code_reader memory, struct caller caller, uint64_t futex_addr)
{
    enum { LONGEST_LOOP = 16 };
    struct code_window window = {.reader = memory};
    bool futex = false, value = false, clock = false, timeout = false;
    uint64_t pc = caller.pc;
    for (int i = 0; i < LONGEST_LOOP; i++) {
        struct bytes code = code_window_at(&window, pc);
        struct instruction instruction = instruction_decode(code);
        pc += instruction.size;
        if (instruction.kind == INSTRUCTION_CALL)
            return pc == caller.pc && futex && value && clock && timeout;
        if (instruction.kind == INSTRUCTION_JUMP)
            pc += instruction.value;
        else if (!instruction_runs_on(instruction))
            return false;
        code.size = instruction.size;
        futex |= clears_int_at(code, caller, futex_addr);
        value |= is_code(code, "\x31\xf6", 2);   // xor %esi, %esi
        clock |= is_code(code, "\x31\xd2", 2);   // xor %edx, %edx
        timeout |= is_code(code, "\x31\xc9", 2); // xor %ecx, %ecx
    }
    return false;
}

// The return address lies between the two. It cannot be a stale one, since the loop is never left.
bool glibc_sleeps_for_good(struct code_reader memory, uint64_t sp, uint64_t futex_addr,
                           uint64_t link)
{
    (void)link;
    uint64_t words[48], size = futex_addr - sp;
    if (size > sizeof(words) || memory.read(memory.context, sp, words, size) != size)
        return false;
    for (size_t i = 0; i < size / sizeof(*words); i++) {
        struct caller caller = {words[i], sp + (i + 1) * sizeof(*words), i ? words[i - 1] : 0};
        if (is_in_loop(memory, caller, futex_addr))
            return true;
    }
    return false;
}
