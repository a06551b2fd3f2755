#include "pmp/arch/frame.h"

#include <ucontext.h>

enum { WORD = 8 };

const struct frame_layout frame_pointer_layout = {{true, WORD}, CALLER_FP_SAVED, {true, 0}};

struct frame_layout frame_layout_of_size(int32_t size)
{
    return (struct frame_layout){
        {false, size}, size > 0 ? CALLER_FP_SAVED : CALLER_FP_UNCHANGED, {false, size - WORD}};
}

bool frame_layout_needs_fp(const struct frame_layout *layout)
{
    return layout->return_address.from_fp;
}

static uint64_t address_of(struct frame_slot slot, const struct registers *frame)
{
    return frame->value[slot.from_fp ? REGISTER_FP : REGISTER_SP] + slot.offset;
}

enum frame_step frame_step(const struct frame_layout *layout, const struct registers *frame,
                           bool switches_stack, struct word_reader stack, struct registers *caller)
{
    uint64_t slot = address_of(layout->return_address, frame), pc, fp;
    if (slot % WORD || (slot < frame->value[REGISTER_SP] && !switches_stack))
        return FRAME_IMPLAUSIBLE;
    if (!stack.read(stack.context, slot, &pc))
        return FRAME_UNREADABLE;

    *caller = (struct registers){0};
    registers_set(caller, REGISTER_PC, pc);
    registers_set(caller, REGISTER_SP, slot + WORD);
    bool has_fp = registers_has(frame, REGISTER_FP);
    if (layout->caller_fp == CALLER_FP_UNCHANGED && has_fp)
        registers_set(caller, REGISTER_FP, frame->value[REGISTER_FP]);
    if (layout->caller_fp == CALLER_FP_SAVED && (has_fp || !layout->saved_fp.from_fp) &&
        stack.read(stack.context, address_of(layout->saved_fp, frame), &fp))
        registers_set(caller, REGISTER_FP, fp);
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
