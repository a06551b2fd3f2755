#include "pmp/unwind/step.h"

#include "pmp/unwind/step_by_rule.h"
#include "pmp/unwind/step_without_rule.h"

// musl has no tables, and the functions that call main and a thread's own never return. A program's
// "exit(job())" looks the same, but lies further from the first call on its stack, or behind one of
// those functions.
static bool is_musls_outermost(const struct walk *walk)
{
    enum { LARGEST_FRAME = 128 };
    uint64_t word;
    for (uint64_t addr = walk->sp;
         addr < walk->sp + LARGEST_FRAME && stack_memory_read(walk->memory, addr, &word);
         addr += sizeof(word)) {
        const struct mapping *mapping = address_space_find(walk->space, word - 1);
        if (!mapping || !mapping->has_bias)
            continue;
        const struct rule *rule = rules_find(walk->rules, mapping, word, true);
        if (rule->is_first_call || rule->exits_with_result)
            return rule->is_first_call;
    }
    return false;
}

void step_start(struct walk *walk, const struct registers *registers)
{
    walk->mapping = NULL;
    walk->first = registers;
    walk_restart_at(walk, registers, false);
    if (registers->has_bad_pc)
        step_out_of_bad_call(walk);
}

struct rule step_rule(const struct walk *walk)
{
    return walk->mapping->has_bias
               ? *rules_find(walk->rules, walk->mapping, walk->pc, walk->is_return)
               : (struct rule){.kind = RULE_NONE};
}

static bool step_natively(struct walk *walk, struct rule rule)
{
    // The frames of a function or two that the entry code has called can lie as close.
    // An entry point's own table may say that it is the root only from its second instruction on.
    if ((rule.kind != RULE_CFI || rule.marks_root) && walk_is_initial_sp(walk, walk->sp))
        return (rule.kind == RULE_LAYOUT && step_by_rule(walk, rule)) ||
               walk_end_as(walk, STACK_COMPLETE);
    if (rule.exits_with_result && is_musls_outermost(walk))
        return walk_end_as(walk, STACK_COMPLETE);
    if (step_by_rule(walk, rule))
        return true;
    bool has_other_ways =
        rule.kind == RULE_NONE ||
        (rule.kind == RULE_LAYOUT && frame_layout_base(&rule.layout) != REGISTER_FP);
    return has_other_ways && (rule.kind == RULE_NONE || walk->end != STACK_COMPLETE) &&
           step_without_rule(walk);
}

static bool needs_link(struct rule rule)
{
    return rule.kind == RULE_CFI
               ? cfi_rule_needs_link(rule.cfi)
               : rule.kind == RULE_LAYOUT && frame_layout_needs_link(&rule.layout);
}

// Takes the frame to have been called from the place in its link register, and tells whether that
// caller's own return address then follows a call of it.
static enum code_reach try_caller(struct walk trial, const struct registers *here)
{
    struct mapping *own = trial.mapping;
    walk_restart_at(&trial, here, false);
    if (!step_by_rule(&trial, step_rule(&trial)))
        return REACH_PERHAPS;
    uint64_t caller_pc = trial.pc;
    struct rule rule = step_rule(&trial);
    if ((rule.kind != RULE_CFI && rule.kind != RULE_LAYOUT) || rule.switches_stack)
        return REACH_PERHAPS;
    if (!step_by_rule(&trial, rule))
        return trial.end == STACK_NO_UNWIND_INFO ? REACH_NEVER : REACH_PERHAPS;
    return address_space_find(trial.space, trial.pc - 1) == own
               ? rules_reach(trial.rules, own, caller_pc, trial.pc)
               : REACH_PERHAPS;
}

// /proc does not show a blocked thread's link register. If the file lists every call of the
// function, the true one is among them, and it is known once all others have been ruled out. A way
// in can be overlooked, and the true call wrongly ruled out; so the last must be borne out as well.
static bool derive_link(struct walk *walk)
{
    struct callers callers = rules_callers(walk->rules, walk->mapping, walk->pc);
    struct registers here = *walk->first;
    uint64_t link = 0;
    size_t left = 0;
    for (size_t i = 0; i < callers.count && left < 2; i++) {
        uint64_t candidate = walk->mapping->bias + callers.return_vaddrs[i];
        registers_set_link(&here, candidate);
        enum code_reach reach = try_caller(*walk, &here);
        left += reach != REACH_NEVER;
        link = reach == REACH_SURELY ? candidate : link;
    }
    bool is_known = link && left == 1;
    registers_set_link(&here, link);
    walk_restart_at(walk, is_known ? &here : walk->first, false);
    return is_known;
}

bool step_to_caller(struct walk *walk, struct rule rule)
{
    uint64_t link;
    if (needs_link(rule) && !cfi_register(walk->cfi, REGISTER_LINK, &link)) {
        // A frame that has made a call has lost it.
        if (walk->is_return || walk->sp != walk->first->value[REGISTER_SP])
            rule.kind = RULE_DEAD_END;
        else if (derive_link(walk))
            rule = step_rule(walk);
        else
            return walk_end_as(walk, STACK_NEEDS_REGISTERS);
    }
    static const enum stack_end ends[] = {[LANGUAGE_AT_ROOT] = STACK_COMPLETE,
                                          [LANGUAGE_DEAD_END] = STACK_NO_UNWIND_INFO,
                                          [LANGUAGE_UNREADABLE] = STACK_UNREADABLE,
                                          [LANGUAGE_NEEDS_REGISTERS] = STACK_NEEDS_REGISTERS};
    if (!walk->languages->has_steps)
        return step_natively(walk, rule);
    struct runtime_frame frame = {walk->target, walk_registers(walk), walk->is_return,
                                  walk_stack(walk)};
    uint64_t value;
    for (int number = 0; number < REGISTER_COUNT && !walk->is_return; number++)
        if (cfi_register(walk->cfi, number, &value))
            registers_set(&frame.registers, number, value);
    struct registers caller = {0};
    enum language_way way = language_frames_step(walk->languages, &frame, false, &caller);
    if (way == LANGUAGE_NATIVE && step_natively(walk, rule))
        return true;
    if (way == LANGUAGE_NATIVE && walk->end == STACK_NO_UNWIND_INFO)
        way = language_frames_step(walk->languages, &frame, true, &caller);
    if (way == LANGUAGE_NATIVE)
        return false;
    if (way != LANGUAGE_CALLED && way != LANGUAGE_INTERRUPTED)
        return walk_end_as(walk, ends[way]);
    if (way == LANGUAGE_CALLED && !walk_returns_to(walk, caller.value[REGISTER_PC]))
        return walk_end_as(walk, STACK_NO_UNWIND_INFO);
    walk_restart_at(walk, &caller, way == LANGUAGE_CALLED);
    return true;
}
