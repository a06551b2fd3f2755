#include "pmp/unwind/unwinder.h"

#include "pmp/unwind/generated_code.h"
#include "pmp/unwind/rules.h"

// Where a stack enters another library, or generated code.
struct crossing {
    uint64_t addr;
    size_t depth; // how many frames lie before it
};

struct unwinder {
    struct cfi *cfi;
    struct rules *rules;
    struct generated_code generated_code;
    size_t max_depth;
    struct stack stack;
    VEC(struct crossing) crossings;
    uint64_t unmapped_pc;
};

struct walk {
    struct unwinder *unwinder;
    const struct target *target;
    struct address_space *space;
    struct stack_memory *memory;
    uint64_t pc, sp;
    bool is_return; // `pc` is a return address, not where the thread was interrupted
    struct mapping *mapping;
};

struct unwinder *unwinder_create(struct debug_search search, size_t max_depth)
{
    struct unwinder *unwinder = mem_zeroed(1, sizeof(*unwinder));
    unwinder->cfi = cfi_create();
    unwinder->rules = rules_create(unwinder->cfi, search);
    unwinder->max_depth = max_depth;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rules_destroy(unwinder->rules);
    cfi_destroy(unwinder->cfi);
    generated_code_deinit(&unwinder->generated_code);
    vec_deinit(&unwinder->stack.frames);
    vec_deinit(&unwinder->crossings);
    free(unwinder);
}

void unwinder_prepare(struct unwinder *unwinder, struct address_space *space)
{
    vec_each(mapping, &space->mappings)
        if (mapping->object)
            rules_prepare(unwinder->rules, mapping->object);
}

void unwinder_catch_up(struct unwinder *unwinder)
{
    rules_catch_up(unwinder->rules);
}

void unwinder_forget(struct unwinder *unwinder, const struct object *object)
{
    rules_forget(unwinder->rules, object);
}

static bool end_as(struct walk *walk, enum stack_end end)
{
    walk->unwinder->stack.end = end;
    return false;
}

// Whether a value that was not found through an unwind table can be a return address.
static bool is_return_address(struct walk *walk, uint64_t pc)
{
    const struct mapping *mapping = address_space_find(walk->space, pc - 1);
    if (!mapping) {
        walk->unwinder->unmapped_pc = pc - 1;
        return false;
    }
    // Interpreters push return addresses that follow no call.
    if (!mapping->has_bias || walk->space->jit)
        return true;
    const struct rule *rule = rules_find(walk->unwinder->rules, mapping, pc, true);
    return rule->follows_call || rule->kind == RULE_SIGNAL || rule->kind == RULE_OUTERMOST;
}

static bool read_stack(void *memory, uint64_t addr, uint64_t *word)
{
    return stack_memory_read(memory, addr, word);
}

static struct word_reader stack_of(const struct walk *walk)
{
    return (struct word_reader){read_stack, walk->memory};
}

// The current frame's pc, its sp and, if that is known, its frame pointer.
static struct registers registers_here(const struct walk *walk)
{
    struct registers here = {0};
    uint64_t fp;
    registers_set(&here, REGISTER_PC, walk->pc);
    registers_set(&here, REGISTER_SP, walk->sp);
    if (cfi_register(walk->unwinder->cfi, REGISTER_FP, &fp))
        registers_set(&here, REGISTER_FP, fp);
    return here;
}

// /proc does not show a blocked thread's frame pointer, but the function's code may.
static bool derive_fp(struct walk *walk, struct registers *here)
{
    if (!walk->mapping->has_bias)
        return false;
    struct frame_size size =
        rules_frame_size(walk->unwinder->rules, walk->mapping, walk->pc, walk->is_return);
    registers_set(here, REGISTER_FP, walk->sp + size.fp_above_sp);
    struct registers caller;
    return size.kind == FRAME_FIXED &&
           frame_step(&frame_pointer_layout, here, false, stack_of(walk), &caller) ==
               FRAME_STEPPED &&
           is_return_address(walk, caller.value[REGISTER_PC]);
}

static void restart_at(struct walk *walk, const struct registers *registers, bool is_return)
{
    cfi_start(walk->unwinder->cfi, registers, walk->memory);
    walk->pc = registers->value[REGISTER_PC];
    walk->sp = registers->value[REGISTER_SP];
    walk->is_return = is_return;
}

static bool step_by_layout(struct walk *walk, struct frame_layout layout, bool switches_stack)
{
    struct registers here = registers_here(walk), caller;
    if (frame_layout_needs_fp(&layout) && !registers_has(&here, REGISTER_FP) &&
        !derive_fp(walk, &here))
        return end_as(walk, STACK_NEEDS_REGISTERS);
    enum frame_step step = frame_step(&layout, &here, switches_stack, stack_of(walk), &caller);
    if (step == FRAME_UNREADABLE)
        return end_as(walk, STACK_UNREADABLE);
    if (step != FRAME_STEPPED || !is_return_address(walk, caller.value[REGISTER_PC]))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    restart_at(walk, &caller, true);
    return true;
}

static bool step_over_signal(struct walk *walk)
{
    struct registers interrupted;
    if (!frame_step_over_signal(walk->sp, stack_of(walk), &interrupted))
        return end_as(walk, STACK_UNREADABLE);
    restart_at(walk, &interrupted, false);
    return true;
}

// A snapshot starts at the stack pointer. In an epilogue, the tables can still place the caller's
// frame pointer below that, where it was popped from; the code shows whether it has been. Otherwise
// it is unknown. `here` is the frame that has just been left.
static void recover_popped_fp(struct walk *walk, const struct registers *here)
{
    enum { BUDGET = 32 };
    struct cfi *cfi = walk->unwinder->cfi;
    struct registers caller = {0};
    uint64_t value;
    if (cfi_register(cfi, REGISTER_FP, &value))
        return;
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (cfi_register(cfi, number, &value))
            registers_set(&caller, number, value);
    struct frame_layout layout;
    if (registers_has(here, REGISTER_FP) &&
        code_follow_to_return(rules_code_of(walk->mapping->object),
                              here->value[REGISTER_PC] - walk->mapping->bias, false, BUDGET,
                              &layout) &&
        layout.caller_fp == CALLER_FP_UNCHANGED)
        registers_set(&caller, REGISTER_FP, here->value[REGISTER_FP]);
    cfi_start(cfi, &caller, walk->memory);
}

static bool step_by_cfi(struct walk *walk, struct rule rule)
{
    struct cfi *cfi = walk->unwinder->cfi;
    bool lacks_red_zone = !walk->is_return && walk->memory->copy.addr == walk->sp;
    struct registers innermost = lacks_red_zone ? registers_here(walk) : (struct registers){0};
    enum cfi_result result = cfi_apply(cfi, rule.cfi);
    if (result == CFI_NEEDS_FP) {
        struct registers here = registers_here(walk);
        if (!derive_fp(walk, &here))
            return end_as(walk, STACK_NEEDS_REGISTERS);
        cfi_supply_fp(cfi, here.value[REGISTER_FP]);
        // Deriving it may have emptied the cache of rules.
        rule = *rules_find(walk->unwinder->rules, walk->mapping, walk->pc, walk->is_return);
        result = cfi_apply(cfi, rule.cfi);
    }
    switch (result) {
    case CFI_STEPPED:
        break;
    case CFI_OUTERMOST:
        return end_as(walk, STACK_COMPLETE);
    case CFI_NEEDS_FP:
    case CFI_NEEDS_REGISTER:
        return end_as(walk, STACK_NEEDS_REGISTERS);
    case CFI_FAILED:
        return end_as(walk, STACK_UNREADABLE);
    }
    uint64_t sp;
    // The stack pointer stays put only where the return address is in a register, as in vfork.
    if (!cfi_register(cfi, REGISTER_SP, &sp) || !cfi_register(cfi, REGISTER_PC, &walk->pc) ||
        (!rule.leaves_signal && sp < walk->sp + walk->is_return))
        return end_as(walk, STACK_NO_UNWIND_INFO);
    if (lacks_red_zone)
        recover_popped_fp(walk, &innermost);
    walk->sp = sp;
    walk->is_return = !rule.leaves_signal;
    return true;
}

// The dynamic loader's entry code has no unwind entry, and no frame.
static bool is_at_initial_sp(const struct walk *walk)
{
    return walk->space->start.initial_sp - walk->sp <= 16;
}

static bool follow(struct walk *walk, struct rule rule)
{
    switch (rule.kind) {
    case RULE_CFI:
        return step_by_cfi(walk, rule);
    case RULE_LAYOUT:
        return step_by_layout(walk, rule.layout, rule.switches_stack);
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

static bool step_by_runtime(struct walk *walk)
{
    struct runtime_frame frame = {walk->target, registers_here(walk), walk->is_return};
    struct runtime_step step = runtimes_step(walk->space, &frame);
    if (step.kind == STEP_UNKNOWN)
        return false;
    address_space_jit(walk->space, walk->target);
    return follow(walk, rule_from_runtime(step));
}

// Moves to the caller's frame, or ends the stack.
static bool step(struct walk *walk, struct rule rule)
{
    if (rule.kind != RULE_CFI && is_at_initial_sp(walk))
        return end_as(walk, STACK_COMPLETE);
    bool runtime_may_know_better = rule.kind == RULE_NONE || (rule.kind == RULE_LAYOUT &&
                                                              !frame_layout_needs_fp(&rule.layout));
    return follow(walk, rule) || (runtime_may_know_better && step_by_runtime(walk));
}

static struct rule rule_here(struct walk *walk)
{
    const struct mapping *mapping = walk->mapping;
    if (mapping->has_bias)
        return *rules_find(walk->unwinder->rules, mapping, walk->pc, walk->is_return);
    struct rule rule = {.kind = RULE_NONE};
    if (!mapping->object &&
        generated_code_layout(&walk->unwinder->generated_code, walk->target,
                              address_space_jit(walk->space, walk->target)->handle, walk->pc,
                              walk->is_return, &rule.layout))
        rule.kind = RULE_LAYOUT;
    return rule;
}

static struct stack_frame frame_at(struct walk *walk, uint64_t addr)
{
    const struct mapping *mapping = walk->mapping;
    if (!mapping->object)
        return (struct stack_frame){address_space_jit(walk->space, walk->target), addr, walk->sp};
    uint64_t base = mapping->has_bias ? mapping->bias + mapping->object->elf->base_vaddr
                                      : mapping->start - mapping->file_offset;
    return (struct stack_frame){mapping->object, addr - base, walk->sp};
}

static void walk_once(struct walk walk, const struct registers *registers)
{
    struct unwinder *unwinder = walk.unwinder;
    struct stack *stack = &unwinder->stack;
    stack->frames.len = unwinder->crossings.len = unwinder->unmapped_pc = 0;
    restart_at(&walk, registers, false);
    struct rule rule;
    do {
        const struct mapping *previous = walk.mapping;
        walk.mapping = address_space_find(walk.space, walk.pc - walk.is_return);
        if (!walk.mapping || stack->frames.len == unwinder->max_depth) {
            stack->end = walk.mapping ? STACK_TOO_DEEP : STACK_NO_UNWIND_INFO;
            unwinder->unmapped_pc = walk.mapping ? 0 : walk.pc - walk.is_return;
            return;
        }
        if (walk.mapping != previous)
            vec_push(&unwinder->crossings,
                     (struct crossing){walk.pc - walk.is_return, stack->frames.len});
        rule = rule_here(&walk);
        bool is_past =
            stack->frames.len ? walk.is_return && !rule.is_entered : registers->in_syscall;
        vec_push(&stack->frames, frame_at(&walk, walk.pc - is_past));
    } while (step(&walk, rule));
}

// The first library of the walk that is no longer there, if any; the maps have then been read
// again.
static const struct crossing *find_replaced(const struct walk *walk)
{
    vec_each(crossing, &walk->unwinder->crossings)
        if (!address_space_watch(walk->space, walk->target, crossing->addr))
            return crossing;
    return NULL;
}

// Whether the walk met code that may have been mapped lately, and the maps have been read again.
static bool found_new_code(const struct walk *walk)
{
    const struct unwinder *unwinder = walk->unwinder;
    vec_each(crossing, &unwinder->crossings)
        if (!address_space_find(walk->space, crossing->addr)->object &&
            address_space_reconsider(walk->space, walk->target, crossing->addr))
            return true;
    return unwinder->stack.end != STACK_COMPLETE && unwinder->unmapped_pc &&
           address_space_reconsider(walk->space, walk->target, unwinder->unmapped_pc);
}

const struct stack *unwinder_walk(struct unwinder *unwinder, const struct target *target,
                                  struct address_space *space, const struct registers *registers,
                                  struct stack_memory *memory)
{
    struct walk walk = {.unwinder = unwinder, .target = target, .space = space, .memory = memory};
    rules_set_hurry(unwinder->rules, memory->is_held);
    walk_once(walk, registers);
    const struct crossing *replaced = find_replaced(&walk);
    if (replaced && !memory->is_held && !memory->beyond_copy) {
        // The thread has run on, so either library may have been there when its stack was copied.
        unwinder->stack.frames.len = replaced->depth;
        unwinder->stack.end = STACK_MISSED;
    } else if (replaced || found_new_code(&walk)) {
        walk_once(walk, registers);
        // Start watching whatever was found.
        vec_each(crossing, &unwinder->crossings)
            address_space_watch(space, target, crossing->addr);
    }
    return &unwinder->stack;
}
