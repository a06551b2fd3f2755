#include "pmp/unwind/walk.h"

bool walk_end_as(struct walk *walk, enum stack_end end)
{
    walk->end = end;
    return false;
}

uint64_t walk_plain_address(const struct walk *walk, uint64_t word)
{
    const mapping_list *mappings = &walk->space->mappings;
    uint64_t highest = mappings->len ? vec_last(mappings)->start : 0;
    return frame_plain_address(word, highest | walk->space->start.random_addr | walk->sp);
}

bool walk_may_return_to(const struct walk *walk, uint64_t word)
{
    uint64_t value = walk_plain_address(walk, word);
    const struct mapping *mapping = address_space_find(walk->space, value - 1);
    if (!mapping || !mapping->has_bias)
        return mapping;
    const struct rule *rule = rules_find(walk->rules, mapping, value, true);
    return rule->follows_call || rule->leaves_signal || rule->kind == RULE_OUTERMOST;
}

bool walk_returns_to(struct walk *walk, uint64_t word)
{
    if (walk_may_return_to(walk, word))
        return true;
    uint64_t pc = walk_plain_address(walk, word);
    if (!walk->unmapped_pc && !address_space_find(walk->space, pc - 1))
        walk->unmapped_pc = pc - 1;
    return false;
}

static bool read_stack(void *memory, uint64_t addr, uint64_t *word)
{
    return stack_memory_read(memory, addr, word);
}

struct word_reader walk_stack(const struct walk *walk)
{
    return (struct word_reader){read_stack, walk->memory};
}

struct registers walk_registers(const struct walk *walk)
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

void walk_restart_at(struct walk *walk, const struct registers *registers, bool is_return)
{
    cfi_start(walk->cfi, registers, walk->memory);
    walk->sp = registers->value[REGISTER_SP];
    walk->pc = is_return ? walk_plain_address(walk, registers->value[REGISTER_PC])
                         : registers->value[REGISTER_PC];
    walk->is_return = is_return;
}

bool walk_is_initial_sp(const struct walk *walk, uint64_t sp)
{
    return walk->space->start.initial_sp - sp <= 16;
}

bool walk_fresh_return(const struct walk *walk, uint64_t *addr)
{
    struct frame_layout layout = frame_layout_of_size(0);
    struct registers here = walk_registers(walk), caller;
    if (frame_step(&layout, &here, false, walk_stack(walk), &caller) != FRAME_STEPPED)
        return false;
    *addr = walk_plain_address(walk, caller.value[REGISTER_PC]);
    return true;
}
