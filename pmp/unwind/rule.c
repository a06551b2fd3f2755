#include "pmp/unwind/rule.h"

#include "pmp/unwind/cfi_check.h"

enum { MAX_FUNCTION_SIZE = 1 << 20 };

static size_t read_file(void *elf, uint64_t elf_vaddr, void *buffer, size_t size)
{
    return elf_file_read(elf, elf_vaddr, buffer, size);
}

struct code_reader rule_code_of(const struct object *object)
{
    return (struct code_reader){read_file, object->elf};
}

struct rule rule_from_runtime(struct runtime_step step)
{
    static const enum rule_kind kinds[] = {[STEP_UNKNOWN] = RULE_NONE,
                                           [STEP_BY_LAYOUT] = RULE_LAYOUT,
                                           [STEP_NONE_AT_ROOT] = RULE_OUTERMOST,
                                           [STEP_NONE_DEAD_END] = RULE_DEAD_END};
    return (struct rule){
        .kind = kinds[step.kind], .layout = step.layout, .switches_stack = step.switches_stack};
}

uint8_t *rule_read_function(const struct object *object, const struct frame_entry *entry,
                            size_t *size)
{
    if (entry->end - entry->start > MAX_FUNCTION_SIZE)
        return NULL;
    uint8_t *code = mem_resize(NULL, entry->end - entry->start, 1);
    *size = elf_file_read(object->elf, entry->start, code, entry->end - entry->start);
    return code;
}

static bool moves_sp(const struct object *object, const struct frame_entry *entry)
{
    size_t size = 0;
    CLEANUP(free_ptr) uint8_t *code = rule_read_function(object, entry, &size);
    return !code || code_moves_sp((struct bytes){code, size});
}

struct rule rule_from_code(struct code_reader code, struct code_question question)
{
    struct rule rule = {.kind = RULE_LAYOUT, .may_have_run_on = true};
    enum code_way way = code_follow_to_return(code, question, &rule.layout);
    if (code_way_has_layout(way))
        return rule;
    if (question.after_call && code_starts_thread(code, question.pc))
        return (struct rule){.kind = RULE_OUTERMOST};
    if (!code_layout_by_prologue(code, question, &rule.layout))
        rule = (struct rule){.kind = way == WAY_UNLINKED ? RULE_DEAD_END : RULE_NONE};
    rule.exits_with_result = question.after_call && code_exits_with_result(code, question.pc);
    return rule;
}

// For arm64, clang before 15 describes a frame only where it is whole. In a prologue the entry says
// that nothing is saved yet, and in an epilogue that all is still there.
static bool overrules_coarse_entry(struct code_reader code, const struct frame_entry *entry,
                                   const void *cfi, struct code_question question,
                                   struct frame_layout *layout)
{
    enum { LONGEST_EPILOGUE = 48 };
    if (question.after_call)
        return false;
    question.function_start = entry->start;
    if (cfi_rule_needs_link(cfi))
        return code_way_has_layout(code_follow_to_return(code, question, layout)) ||
               code_layout_by_prologue(code, question, layout);
    question.budget = LONGEST_EPILOGUE;
    return code_follow_to_return(code, question, layout) == WAY_STRAIGHT;
}

// On arm64, the entry of glibc's _start also covers a stub through which main is called.
static bool jumps_out_at_once(struct code_reader code, const struct frame_entry *entry,
                              struct code_question question)
{
    struct frame_layout unused;
    question.budget = 2;
    question.function_start = entry->start;
    return code_follow_to_return(code, question, &unused) == WAY_STRAIGHT;
}

// Assembly often has an entry of one row, which says nothing or is true of the main part alone.
struct rule rule_from_entry(struct cfi *tables, const struct object *object,
                            const struct frame_entry *entry, struct code_question question)
{
    struct code_reader code = rule_code_of(object);
    struct cfi_traits traits = cfi_check(entry);
    struct rule rule = {.kind = RULE_LAYOUT};
    question.function_end = entry->end;
    if (!entry->is_signal_frame && !question.after_call &&
        question.pc - entry->start >= traits.jumps_from)
        return (struct rule){.kind = RULE_DEAD_END};
    if (traits.saves_result && !entry->is_signal_frame &&
        code_only_jumps_to_handler(code, question.pc))
        return (struct rule){.kind = RULE_DEAD_END};
    if (HAS_LINK_REGISTER && traits.marks_root && jumps_out_at_once(code, entry, question))
        return (struct rule){.kind = RULE_DEAD_END};
    // So it is for glibc 2.36's lazy binding on arm64.
    if (HAS_LINK_REGISTER && traits.is_too_small && !entry->is_signal_frame)
        return rule_from_code(code, question);
    if (!traits.has_rows && !traits.marks_root && !entry->is_signal_frame) {
        if (traits.is_empty && moves_sp(object, entry))
            return rule_from_code(code, question);
        if (!traits.is_empty && code_follow_to_return(code, question, &rule.layout) == WAY_STRAIGHT)
            return rule;
    }
    // Once a realigned frame has restored the frame pointer, gcc's table misplaces it.
    struct code_question nearby = {.pc = question.pc, .budget = 64};
    if (traits.has_expressions && !entry->is_signal_frame && !question.after_call &&
        code_follow_to_return(code, nearby, &rule.layout) == WAY_STRAIGHT &&
        frame_layout_keeps_fp(&rule.layout))
        return rule;
    // A call can be a function's last instruction, hence the byte before the return address.
    void *cfi = cfi_make_rule(tables, entry, question.pc - question.after_call);
    if (!cfi)
        return rule_from_code(code, question);
    uint64_t relay = code_relays_syscall(code, entry->start, entry->end) ? entry->start : 0;
    if (HAS_LINK_REGISTER && traits.has_rows && !traits.has_epilogue && !traits.marks_root &&
        !entry->is_signal_frame &&
        overrules_coarse_entry(code, entry, cfi, question, &rule.layout)) {
        free(cfi);
        rule.relay = relay;
        return rule;
    }
    return (struct rule){.kind = RULE_CFI,
                         .cfi = cfi,
                         .leaves_signal = entry->is_signal_frame,
                         .marks_root = traits.marks_root,
                         .may_be_root = traits.marks_root || traits.has_rows,
                         .relay = relay};
}
