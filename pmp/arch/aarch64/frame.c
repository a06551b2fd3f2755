#include "pmp/arch/frame.h"

#include <signal.h>
#include <ucontext.h>

enum { WORD = 8 };

// The stack pointer is right only for code that keeps the two words at the top of its frame, as
// JITs do. gcc's has them at the bottom.
const struct frame_layout frame_pointer_layout = {FRAME_WORD_AT(REGISTER_FP, WORD),
                                                  FRAME_SUM(REGISTER_FP, 2 * WORD),
                                                  {FRAME_WORD_AT(REGISTER_FP, 0)}};

struct frame_layout frame_layout_of_size(int32_t size)
{
    if (size <= 0)
        return (struct frame_layout){
            FRAME_SUM(REGISTER_LINK, 0), FRAME_SUM(REGISTER_SP, 0), {FRAME_SUM(REGISTER_FP, 0)}};
    return (struct frame_layout){FRAME_WORD_AT(REGISTER_SP, size - WORD),
                                 FRAME_SUM(REGISTER_SP, size),
                                 {FRAME_WORD_AT(REGISTER_SP, size - 2 * WORD)}};
}

// How many bits an address has depends on the kernel, and a core may come from any.
uint64_t frame_plain_address(uint64_t word, uint64_t highest)
{
    const uint64_t smallest_space = UINT64_C(1) << 36;
    return word & UINT64_MAX >> __builtin_clzll(highest | (smallest_space - 1));
}

// The general registers, the stack pointer and the pc follow each other, in DWARF's order.
bool frame_step_over_signal(uint64_t sp, struct word_reader stack, struct registers *interrupted)
{
    uint64_t saved_addr = sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    *interrupted = (struct registers){.known = ALL_REGISTERS};
    for (uint64_t i = 0; i < REGISTER_COUNT; i++)
        if (!stack.read(stack.context, saved_addr + i * WORD, &interrupted->value[i]))
            return false;
    // pmp itself may have tagged it.
    interrupted->value[REGISTER_PC] &= UINT64_MAX >> 8;
    return true;
}
