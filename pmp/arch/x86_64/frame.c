#include "pmp/arch/frame.h"

#include <ucontext.h>

enum { WORD = 8 };

#define SUM(base, offset) \
    {                     \
        true, (base), 0,  \
        {                 \
            (offset)      \
        }                 \
    }
#define WORD_AT(base, offset) \
    {                         \
        true, (base), 1,      \
        {                     \
            (offset)          \
        }                     \
    }

const struct frame_layout frame_pointer_layout = {
    WORD_AT(REGISTER_FP, WORD), SUM(REGISTER_FP, 2 * WORD), {WORD_AT(REGISTER_FP, 0)}};

struct frame_layout frame_layout_of_size(int32_t size)
{
    struct frame_value saved = WORD_AT(REGISTER_SP, size - WORD), unchanged = SUM(REGISTER_FP, 0);
    return (struct frame_layout){
        WORD_AT(REGISTER_SP, size), SUM(REGISTER_SP, size + WORD), {size > 0 ? saved : unchanged}};
}

bool frame_layout_keeps_fp(const struct frame_layout *layout)
{
    struct frame_value fp = layout->kept[0];
    return fp.is_known && fp.base == REGISTER_FP && !fp.loads && !fp.offsets[0];
}

int frame_layout_base(const struct frame_layout *layout)
{
    return layout->sp.base;
}

static bool evaluate(struct frame_value value, const struct registers *frame,
                     struct word_reader stack, uint64_t *result)
{
    if (!value.is_known || !registers_has(frame, value.base))
        return false;
    *result = frame->value[value.base] + value.offsets[0];
    for (int i = 1; i <= value.loads; i++) {
        if (!stack.read(stack.context, *result, result))
            return false;
        *result += value.offsets[i];
    }
    return true;
}

enum frame_step frame_step(const struct frame_layout *layout, const struct registers *frame,
                           bool switches_stack, struct word_reader stack, struct registers *caller)
{
    uint64_t sp, value;
    if (!evaluate(layout->sp, frame, stack, &sp))
        return FRAME_UNREADABLE;
    if (sp % WORD || (sp <= frame->value[REGISTER_SP] && !switches_stack))
        return FRAME_IMPLAUSIBLE;
    if (!evaluate(layout->pc, frame, stack, &value))
        return FRAME_UNREADABLE;

    *caller = (struct registers){0};
    registers_set(caller, REGISTER_PC, value);
    registers_set(caller, REGISTER_SP, sp);
    static const int kept[] = KEPT_REGISTERS;
    for (int i = 0; i < KEPT_COUNT; i++)
        if (evaluate(layout->kept[i], frame, stack, &value))
            registers_set(caller, kept[i], value);
    return FRAME_STEPPED;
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
