#include "pmp/unwind/step.h"

static bool end_as(struct walk *walk, enum stack_end end)
{
    walk->end = end;
    return false;
}

static uint64_t plain(const struct walk *walk, uint64_t word)
{
    const mapping_list *mappings = &walk->space->mappings;
    uint64_t highest = mappings->len ? vec_last(mappings)->start : 0;
    return frame_plain_address(word, highest | walk->space->start.random_addr | walk->sp);
}

// In generated code any address may be one, since interpreters push some that follow no call.
static bool may_be_return_address(const struct walk *walk, uint64_t word)
{
    uint64_t value = plain(walk, word);
    const struct mapping *mapping = address_space_find(walk->space, value - 1);
    if (!mapping || !mapping->has_bias)
        return mapping;
    const struct rule *rule = rules_find(walk->rules, mapping, value, true);
    return rule->follows_call || rule->leaves_signal || rule->kind == RULE_OUTERMOST;
}

static bool is_return_address(struct walk *walk, uint64_t word)
{
    if (may_be_return_address(walk, word))
        return true;
    uint64_t pc = plain(walk, word);
    if (!walk->unmapped_pc && !address_space_find(walk->space, pc - 1))
        walk->unmapped_pc = pc - 1;
    return false;
}

static bool read_stack(void *memory, uint64_t addr, uint64_t *word)
{
    return stack_memory_read(memory, addr, word);
}

static struct word_reader stack_of(const struct walk *walk)
{
    return (struct word_reader){read_stack, walk->memory};
}

// The current frame's pc, its sp and those of its kept registers that are known.
static struct registers registers_here(const struct walk *walk)
{
    static const int kept[] = KEPT_REGISTERS;
    struct registers here = {0};
    registers_set(&here, REGISTER_PC, walk->pc);
    registers_set(&here, REGISTER_SP, walk->sp);
    uint64_t value;
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        if (cfi_register(walk->cfi, kept[i], &value))
            registers_set(&here, kept[i], value);
    if (cfi_register(walk->cfi, REGISTER_LINK, &value) ||
        (!walk->is_return && cfi_register(walk->cfi, REGISTER_INNERMOST, &value)))
        registers_set(&here, REGISTER_INNERMOST, value);
    return here;
}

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
           frame_step(&frame_pointer_layout, here, false, stack_of(walk), &caller) ==
               FRAME_STEPPED &&
           is_return_address(walk, caller.value[REGISTER_PC]);
}

static void restart_at(struct walk *walk, const struct registers *registers, bool is_return)
{
    cfi_start(walk->cfi, registers, walk->memory);
    walk->sp = registers->value[REGISTER_SP];
    walk->pc =
        is_return ? plain(walk, registers->value[REGISTER_PC]) : registers->value[REGISTER_PC];
    walk->is_return = is_return;
}

// Cold parts of functions lie end to end, so the code after one that calls abort leads to the
// return of another. Its frame's size can lead to a real return address, further up.
static bool may_be_own_return(const struct walk *walk, uint64_t return_addr)
{
    return address_space_find(walk->space, return_addr - 1) != walk->mapping ||
           rules_may_return_to(walk->rules, walk->mapping, walk->pc, return_addr);
}

// The dynamic loader's entry code has no unwind entry, and no frame. Where there is a link
// register, musl's clears that and jumps on.
static bool is_initial_sp(const struct walk *walk, uint64_t sp)
{
    return walk->space->start.initial_sp - sp <= 16;
}

static bool step_by_layout_rule(struct walk *walk, struct rule rule)
{
    struct frame_layout layout = rule.layout;
    struct registers here = registers_here(walk), caller;
    int base = frame_layout_base(&layout);
    if (!registers_has(&here, base) && (base != REGISTER_FP || !derive_fp(walk, &here)))
        return end_as(walk, STACK_NEEDS_REGISTERS);
    enum frame_step step = frame_step(&layout, &here, rule.switches_stack, stack_of(walk), &caller);
    if (step == FRAME_UNREADABLE)
        return end_as(walk, STACK_UNREADABLE);
    if (step == FRAME_STEPPED && REGISTER_LINK >= 0 && !plain(walk, caller.value[REGISTER_PC]) &&
        is_initial_sp(walk, caller.value[REGISTER_SP]))
        return end_as(walk, STACK_COMPLETE);
    if (step != FRAME_STEPPED || !is_return_address(walk, caller.value[REGISTER_PC]) ||
        (rule.may_have_run_on && !may_be_own_return(walk, plain(walk, caller.value[REGISTER_PC]))))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    restart_at(walk, &caller, true);
    return true;
}

static bool step_by_layout(struct walk *walk, struct frame_layout layout)
{
    return step_by_layout_rule(walk, (struct rule){.kind = RULE_LAYOUT, .layout = layout});
}

// Where the frame would return to if it had just been called.
static bool find_fresh_return(const struct walk *walk, uint64_t *addr)
{
    struct frame_layout layout = frame_layout_of_size(0);
    struct registers here = registers_here(walk), caller;
    if (frame_step(&layout, &here, false, stack_of(walk), &caller) != FRAME_STEPPED)
        return false;
    *addr = plain(walk, caller.value[REGISTER_PC]);
    return true;
}

// A call through a bad pointer faults before it has a frame.
static void step_out_of_bad_call(struct walk *walk)
{
    uint64_t top;
    struct code_reader code = target_code(walk->target);
    if (find_fresh_return(walk, &top) && address_space_find(walk->space, top - 1) &&
        code_follows_call(code, top) && code_call_may_reach(code, top, walk->pc))
        step_by_layout(walk, frame_layout_of_size(0));
}

static bool step_over_signal(struct walk *walk)
{
    struct registers interrupted;
    if (!frame_step_over_signal(walk->sp, stack_of(walk), &interrupted))
        return end_as(walk, STACK_UNREADABLE);
    restart_at(walk, &interrupted, false);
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
    if (code_follow_to_return(rules_code_of(walk->mapping->object), question, &layout) ==
        WAY_STRAIGHT)
        frame_step(&layout, here, false, stack_of(walk), &caller);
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
        return end_as(walk, by_table);
    // The table has been applied, so the other registers are lost.
    struct registers here = {0}, caller;
    registers_set(&here, REGISTER_SP, walk->sp);
    if (frame_step(&layout, &here, false, stack_of(walk), &caller) != FRAME_STEPPED)
        return end_as(walk, STACK_UNREADABLE);
    if (!caller.value[REGISTER_PC])
        return end_as(walk, by_table);
    if (!is_return_address(walk, caller.value[REGISTER_PC]))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    restart_at(walk, &caller, true);
    return true;
}

static bool step_by_cfi(struct walk *walk, struct rule rule)
{
    struct cfi *cfi = walk->cfi;
    bool lacks_red_zone =
        RED_ZONE_SIZE > 0 && !walk->is_return && walk->memory->copy.addr == walk->sp;
    struct registers innermost = lacks_red_zone ? registers_here(walk) : (struct registers){0};
    enum cfi_result result = cfi_apply(cfi, rule.cfi);
    if (result == CFI_NEEDS_FP) {
        struct registers here = registers_here(walk);
        if (!derive_fp(walk, &here))
            return end_as(walk, STACK_NEEDS_REGISTERS);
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
            return end_as(walk, rule.marks_root ? STACK_COMPLETE : STACK_NO_UNWIND_INFO);
        return step_despite_table(walk, STACK_COMPLETE);
    case CFI_NEEDS_FP:
    case CFI_NEEDS_REGISTER:
        return end_as(walk, STACK_NEEDS_REGISTERS);
    case CFI_FAILED:
        return end_as(walk, STACK_UNREADABLE);
    }
    uint64_t sp, pc;
    // The stack pointer stays put only where the return address is in a register, as in vfork.
    if (!cfi_register(cfi, REGISTER_SP, &sp) || !cfi_register(cfi, REGISTER_PC, &pc) ||
        (!rule.leaves_signal && sp < walk->sp + walk->is_return))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    if (!rule.leaves_signal && !is_return_address(walk, pc))
        return step_despite_table(walk, STACK_NO_UNWIND_INFO);
    if (lacks_red_zone)
        recover_popped_registers(walk, &innermost);
    walk->pc = rule.leaves_signal ? pc : plain(walk, pc);
    walk->sp = sp;
    walk->is_return = !rule.leaves_signal;
    return true;
}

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

static bool follow(struct walk *walk, struct rule rule)
{
    switch (rule.kind) {
    case RULE_CFI:
        return step_by_cfi(walk, rule);
    case RULE_LAYOUT:
        return step_by_layout_rule(walk, rule);
    case RULE_SIGNAL:
        return step_over_signal(walk);
    case RULE_OUTERMOST:
        return end_as(walk, STACK_COMPLETE);
    case RULE_DEAD_END:
    case RULE_NONE:
        break;
    }
    return end_as(walk, STACK_NO_UNWIND_INFO);
}

// A function that keeps no frame pointer leaves its caller's in the register, and then its return
// address lies on the way there. A stale one looks the same, so the stack is searched only to
// refuse.
static bool passes_no_return_address(const struct walk *walk, uint64_t fp)
{
    enum { LARGEST_FRAME = 64 << 10 };
    if (fp - walk->sp > LARGEST_FRAME)
        return false;
    uint64_t word;
    for (uint64_t addr = walk->sp; addr < fp; addr += sizeof(word))
        if (!stack_memory_read(walk->memory, addr, &word) || may_be_return_address(walk, word))
            return false;
    return true;
}

static enum code_way follow_generated_code(struct walk *walk, struct frame_layout *layout)
{
    return walk->mapping->has_bias ? WAY_UNKNOWN
                                   : generated_code_way(walk->generated_code, walk->target,
                                                        walk->pc, walk->is_return, layout);
}

// Code that keeps no frame pointer may point that register into its own frame, at stale words.
static bool returns_from_elsewhere(struct walk *walk, uint64_t fp)
{
    struct frame_layout layout;
    struct registers here = registers_here(walk), caller;
    return !runtimes_link_frames(walk->space) &&
           code_way_has_layout(follow_generated_code(walk, &layout)) &&
           frame_step(&layout, &here, false, stack_of(walk), &caller) == FRAME_STEPPED &&
           caller.value[REGISTER_SP] != fp + 2 * sizeof(uint64_t) &&
           may_be_return_address(walk, caller.value[REGISTER_PC]);
}

static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t fp;
    if (!cfi_register(walk->cfi, REGISTER_FP, &fp))
        return end_as(walk, walk->mapping->has_bias ? walk->end : STACK_NEEDS_REGISTERS);
    // There the frame pointer does not show where a compiler's frame ends.
    if (REGISTER_LINK >= 0 && walk->mapping->has_bias && !runtimes_link_frames(walk->space))
        return false;
    return passes_no_return_address(walk, fp) && !returns_from_elsewhere(walk, fp) &&
           step_by_layout(walk, frame_pointer_layout);
}

// A function that has made its frame leaves in the link register either the address that it has
// saved, or one from a call of its own.
static bool is_spent_link(const struct walk *walk, uint64_t link)
{
    struct code_reader code = target_code(walk->target);
    struct registers here = registers_here(walk), caller;
    return (frame_step(&frame_pointer_layout, &here, false, stack_of(walk), &caller) ==
                FRAME_STEPPED &&
            plain(walk, caller.value[REGISTER_PC]) == link) ||
           code_flows_to(code, link, walk->pc, 0) || !code_call_may_reach(code, link, walk->pc);
}

// Such code may be about to call a helper that builds its frame, as V8's baseline code does.
static bool may_be_just_called(const struct walk *walk)
{
    uint64_t top;
    return !walk->is_return && find_fresh_return(walk, &top) && may_be_return_address(walk, top) &&
           (REGISTER_LINK < 0 || !is_spent_link(walk, top));
}

// Interrupted code may also have its return address in a register, where no search finds it.
static bool may_lack_its_frame(struct walk *walk)
{
    struct frame_layout layout;
    enum code_way way = follow_generated_code(walk, &layout);
    return way == WAY_UNLINKED ||
           (way == WAY_PROBABLE && frame_layout_base(&layout) == REGISTER_FP &&
            may_be_just_called(walk));
}

static bool step_by_runtime(struct walk *walk, enum runtime_turn turn)
{
    struct runtime_frame frame = {walk->target, registers_here(walk), walk->is_return,
                                  stack_of(walk)};
    struct runtime_step step = runtimes_step(walk->space, &frame, turn);
    return step.kind != STEP_UNKNOWN && follow(walk, rule_from_runtime(step));
}

static bool step_without_rule(struct walk *walk)
{
    if (!walk->mapping->has_bias && step_by_runtime(walk, TURN_FIRST))
        return true;
    if (!walk->is_return && may_lack_its_frame(walk))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    struct frame_layout layout;
    // No search of the stack would find a return address that is in the link register.
    bool may_skip_caller = REGISTER_LINK >= 0 && may_be_just_called(walk);
    if ((!may_skip_caller && step_by_frame_pointer(walk)) ||
        (code_way_has_layout(follow_generated_code(walk, &layout)) &&
         step_by_layout(walk, layout)) ||
        step_by_runtime(walk, TURN_LAST))
        return true;
    return walk->end != STACK_COMPLETE && runtimes_link_frames(walk->space) &&
           !may_be_just_called(walk) && step_by_layout(walk, frame_pointer_layout);
}

void step_start(struct walk *walk, const struct registers *registers)
{
    walk->mapping = NULL;
    walk->first = registers;
    restart_at(walk, registers, false);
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
    if (rule.kind != RULE_CFI && is_initial_sp(walk, walk->sp))
        return (rule.kind == RULE_LAYOUT && follow(walk, rule)) || end_as(walk, STACK_COMPLETE);
    if (rule.exits_with_result && is_musls_outermost(walk))
        return end_as(walk, STACK_COMPLETE);
    if (follow(walk, rule))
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

// Whether the stack shows that the frame was not called from the place in its link register: that
// caller's own return address is then none, or follows a call of some other function.
static bool is_refuted(struct walk trial, const struct registers *here)
{
    struct mapping *own = trial.mapping;
    restart_at(&trial, here, false);
    if (!follow(&trial, step_rule(&trial)))
        return false;
    uint64_t caller_pc = trial.pc;
    struct rule rule = step_rule(&trial);
    if ((rule.kind != RULE_CFI && rule.kind != RULE_LAYOUT) || rule.switches_stack)
        return false;
    if (!follow(&trial, rule))
        return trial.end == STACK_NO_UNWIND_INFO;
    return address_space_find(trial.space, trial.pc - 1) == own &&
           !rules_may_return_to(trial.rules, own, caller_pc, trial.pc);
}

// /proc does not show a blocked thread's link register. If the file lists every call of the
// function, the true one is among them, and it is known once all others have been ruled out.
static bool derive_link(struct walk *walk)
{
    struct callers callers = rules_callers(walk->rules, walk->mapping, walk->pc);
    struct registers here = *walk->first;
    uint64_t link = 0;
    size_t left = 0;
    for (size_t i = 0; i < callers.count && left < 2; i++) {
        registers_set_link(&here, walk->mapping->bias + callers.return_vaddrs[i]);
        if (!is_refuted(*walk, &here) && !left++)
            registers_link(&here, &link);
    }
    registers_set_link(&here, link);
    restart_at(walk, left == 1 ? &here : walk->first, false);
    return left == 1;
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
            return end_as(walk, STACK_NEEDS_REGISTERS);
    }
    static const enum stack_end ends[] = {[LANGUAGE_AT_ROOT] = STACK_COMPLETE,
                                          [LANGUAGE_DEAD_END] = STACK_NO_UNWIND_INFO,
                                          [LANGUAGE_UNREADABLE] = STACK_UNREADABLE,
                                          [LANGUAGE_NEEDS_REGISTERS] = STACK_NEEDS_REGISTERS};
    if (!walk->languages->has_steps)
        return step_natively(walk, rule);
    struct runtime_frame frame = {walk->target, registers_here(walk), walk->is_return,
                                  stack_of(walk)};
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
        return end_as(walk, ends[way]);
    if (way == LANGUAGE_CALLED && !is_return_address(walk, caller.value[REGISTER_PC]))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    restart_at(walk, &caller, way == LANGUAGE_CALLED);
    return true;
}
