#include "pmp/arch/frame.h"

enum { WORD = 8 };

bool frame_layout_keeps_fp(const struct frame_layout *layout)
{
    struct frame_value fp = layout->kept[0];
    return fp.is_known && fp.base == REGISTER_FP && !fp.loads && !fp.offsets[0];
}

bool frame_layout_needs_link(const struct frame_layout *layout)
{
    int base = layout->pc.base;
    return layout->pc.is_known && base == REGISTER_LINK && !layout->pc.loads;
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
    // Only a function that has its return address in a register can do without a frame.
    uint64_t lowest = frame->value[REGISTER_SP] + (layout->pc.loads > 0);
    if (sp % WORD || (sp < lowest && !switches_stack))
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
