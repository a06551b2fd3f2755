#include "pmp/unwind/step_by_rule.h"

// /proc does not show a blocked thread's frame pointer, but the function's code may.
static bool derive_fp(struct walk *walk, struct registers *here)
{
    if (!walk->mapping->has_bias)
        return false;
    struct frame_size size =
        rules_frame_size(walk->rules, walk->mapping, walk->pc, walk->is_return);
    registers_set(here, REGISTER_FP, walk->sp + size.fp_above_sp);
    struct registers caller;
    return size.kind == FRAME_FIXED &&
           frame_step(&frame_pointer_layout, here, false, walk_stack(walk), &caller) ==
               FRAME_STEPPED &&
           walk_returns_to(walk, caller.value[REGISTER_PC]);
}

// Cold parts of functions lie end to end, so the code after one that calls abort leads to the
// return of another. Its frame's size can lead to a real return address, further up.
static bool may_be_own_return(const struct walk *walk, uint64_t return_addr)
{
    return address_space_find(walk->space, return_addr - 1) != walk->mapping ||
           rules_reach(walk->rules, walk->mapping, walk->pc, return_addr) != REACH_NEVER;
}

static bool step_by_layout_rule(struct walk *walk, struct rule rule)
{
    struct frame_layout layout = rule.layout;
    struct registers here = walk_registers(walk), caller;
    int base = frame_layout_base(&layout);
    if (!registers_has(&here, base) && (base != REGISTER_FP || !derive_fp(walk, &here)))
        return walk_end_as(walk, STACK_NEEDS_REGISTERS);
    enum frame_step step =
        frame_step(&layout, &here, rule.switches_stack, walk_stack(walk), &caller);
    if (step == FRAME_UNREADABLE)
        return walk_end_as(walk, STACK_UNREADABLE);
    if (step == FRAME_STEPPED && HAS_LINK_REGISTER &&
        !walk_plain_address(walk, caller.value[REGISTER_PC]) &&
        walk_is_initial_sp(walk, caller.value[REGISTER_SP]))
        return walk_end_as(walk, STACK_COMPLETE);
    if (step != FRAME_STEPPED || !walk_returns_to(walk, caller.value[REGISTER_PC]) ||
        (rule.may_have_run_on &&
         !may_be_own_return(walk, walk_plain_address(walk, caller.value[REGISTER_PC]))))
        return walk_end_as(walk, STACK_NO_UNWIND_INFO);
    walk_restart_at(walk, &caller, true);
    return true;
}

bool step_by_layout(struct walk *walk, struct frame_layout layout)
{
    return step_by_layout_rule(walk, (struct rule){.kind = RULE_LAYOUT, .layout = layout});
}

void step_out_of_bad_call(struct walk *walk)
{
    uint64_t top;
    struct code_reader code = target_code(walk->target);
    if (walk_fresh_return(walk, &top) && address_space_find(walk->space, top - 1) &&
        code_follows_call(code, top) && code_call_reach(code, top, walk->pc) != REACH_NEVER)
        step_by_layout(walk, frame_layout_of_size(0));
}

static bool step_over_signal(struct walk *walk)
{
    struct registers interrupted;
    if (!frame_step_over_signal(walk->sp, walk_stack(walk), &interrupted))
        return walk_end_as(walk, STACK_UNREADABLE);
    walk_restart_at(walk, &interrupted, false);
    if (walk->pc < walk->target->page_size)
        step_out_of_bad_call(walk);
    return true;
}

// A snapshot starts at the stack pointer. In an epilogue, the tables can still place the caller's
// registers below that, where they were popped from; the code shows whether they have been.
// `here` is the frame that has just been left.
static void recover_popped_registers(struct walk *walk, const struct registers *here)
{
    enum { BUDGET = 32 };
    uint64_t value;
    if (cfi_register(walk->cfi, REGISTER_FP, &value))
        return;
    struct code_question question = {here->value[REGISTER_PC] - walk->mapping->bias,
                                     .budget = BUDGET};
    struct frame_layout layout;
    struct registers caller = {0};
    if (code_follow_to_return(rule_code_of(walk->mapping->object), question, &layout) ==
        WAY_STRAIGHT)
        frame_step(&layout, here, false, walk_stack(walk), &caller);
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (cfi_register(walk->cfi, number, &value))
            registers_set(&caller, number, value);
    cfi_start(walk->cfi, &caller, walk->memory);
}

// The table has led to no return address. One written by hand can miss a push, so the code decides
// where it can. `by_table` is the end that the table alone would give.
static bool step_despite_table(struct walk *walk, enum stack_end by_table)
{
    struct frame_layout layout;
    if (!rules_layout_by_code(walk->rules, walk->mapping, walk->pc, walk->is_return, &layout) ||
        frame_layout_base(&layout) != REGISTER_SP)
        return walk_end_as(walk, by_table);
    // The table has been applied, so the other registers are lost.
    struct registers here = {0}, caller;
    registers_set(&here, REGISTER_SP, walk->sp);
    if (frame_step(&layout, &here, false, walk_stack(walk), &caller) != FRAME_STEPPED)
        return walk_end_as(walk, STACK_UNREADABLE);
    if (!caller.value[REGISTER_PC])
        return walk_end_as(walk, by_table);
    if (!walk_returns_to(walk, caller.value[REGISTER_PC]))
        return walk_end_as(walk, STACK_NO_UNWIND_INFO);
    walk_restart_at(walk, &caller, true);
    return true;
}

static bool step_by_cfi(struct walk *walk, struct rule rule)
{
    struct cfi *cfi = walk->cfi;
    bool lacks_red_zone =
        RED_ZONE_SIZE > 0 && !walk->is_return && walk->memory->copy.addr == walk->sp;
    struct registers innermost = lacks_red_zone ? walk_registers(walk) : (struct registers){0};
    enum cfi_result result = cfi_apply(cfi, rule.cfi);
    if (result == CFI_NEEDS_FP) {
        struct registers here = walk_registers(walk);
        if (!derive_fp(walk, &here))
            return walk_end_as(walk, STACK_NEEDS_REGISTERS);
        cfi_supply_fp(cfi, here.value[REGISTER_FP]);
        // Deriving it may have emptied the cache of rules.
        rule = *rules_find(walk->rules, walk->mapping, walk->pc, walk->is_return);
        result = cfi_apply(cfi, rule.cfi);
    }
    switch (result) {
    case CFI_STEPPED:
        break;
    case CFI_NO_CALLER:
        if (rule.marks_root || !rule.may_be_root)
            return walk_end_as(walk, rule.marks_root ? STACK_COMPLETE : STACK_NO_UNWIND_INFO);
        return step_despite_table(walk, STACK_COMPLETE);
    case CFI_NEEDS_FP:
    case CFI_NEEDS_REGISTER:
        return walk_end_as(walk, STACK_NEEDS_REGISTERS);
    case CFI_FAILED:
        return walk_end_as(walk, STACK_UNREADABLE);
    }
    uint64_t sp, pc;
    // The stack pointer stays put only where the return address is in a register, as in vfork.
    if (!cfi_register(cfi, REGISTER_SP, &sp) || !cfi_register(cfi, REGISTER_PC, &pc) ||
        (!rule.leaves_signal && sp < walk->sp + walk->is_return))
        return walk_end_as(walk, STACK_NO_UNWIND_INFO);
    if (!rule.leaves_signal && !walk_returns_to(walk, pc))
        return step_despite_table(walk, STACK_NO_UNWIND_INFO);
    if (lacks_red_zone)
        recover_popped_registers(walk, &innermost);
    walk->pc = rule.leaves_signal ? pc : walk_plain_address(walk, pc);
    walk->sp = sp;
    walk->is_return = !rule.leaves_signal;
    return true;
}

bool step_by_rule(struct walk *walk, struct rule rule)
{
    switch (rule.kind) {
    case RULE_CFI:
        return step_by_cfi(walk, rule);
    case RULE_LAYOUT:
        return step_by_layout_rule(walk, rule);
    case RULE_SIGNAL:
        return step_over_signal(walk);
    case RULE_OUTERMOST:
        return walk_end_as(walk, STACK_COMPLETE);
    case RULE_DEAD_END:
    case RULE_NONE:
        break;
    }
    return walk_end_as(walk, STACK_NO_UNWIND_INFO);
}
