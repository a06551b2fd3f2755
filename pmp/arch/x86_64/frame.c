#include "pmp/arch/frame.h"

#include <ucontext.h>

enum { WORD = 8 };

const struct frame_layout frame_pointer_layout = {FRAME_WORD_AT(REGISTER_FP, WORD),
                                                  FRAME_SUM(REGISTER_FP, 2 * WORD),
                                                  {FRAME_WORD_AT(REGISTER_FP, 0)}};

struct frame_layout frame_layout_of_size(int32_t size)
{
    struct frame_value saved = FRAME_WORD_AT(REGISTER_SP, size - WORD),
                       unchanged = FRAME_SUM(REGISTER_FP, 0);
    return (struct frame_layout){FRAME_WORD_AT(REGISTER_SP, size),
                                 FRAME_SUM(REGISTER_SP, size + WORD),
                                 {size > 0 ? saved : unchanged}};
}

uint64_t frame_plain_address(uint64_t word, uint64_t highest)
{
    (void)highest;
    return word;
}

bool frame_step_over_signal(uint64_t sp, struct word_reader stack, struct registers *interrupted)
{
    static const int slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    uint64_t saved_addr = sp + offsetof(ucontext_t, uc_mcontext.gregs);
    *interrupted = (struct registers){.known = ALL_REGISTERS};
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (!stack.read(stack.context, saved_addr + slots[i] * WORD, &interrupted->value[i]))
            return false;
    return true;
}
