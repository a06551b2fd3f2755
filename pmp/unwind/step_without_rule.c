#include "pmp/unwind/step_without_rule.h"

#include "pmp/unwind/step_by_rule.h"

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
        if (!stack_memory_read(walk->memory, addr, &word) || walk_may_return_to(walk, word))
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
    struct registers here = walk_registers(walk), caller;
    return !runtimes_link_frames(walk->space) &&
           code_way_has_layout(follow_generated_code(walk, &layout)) &&
           frame_step(&layout, &here, false, walk_stack(walk), &caller) == FRAME_STEPPED &&
           caller.value[REGISTER_SP] != fp + 2 * sizeof(uint64_t) &&
           walk_may_return_to(walk, caller.value[REGISTER_PC]);
}

static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t fp;
    if (!cfi_register(walk->cfi, REGISTER_FP, &fp))
        return walk_end_as(walk, walk->mapping->has_bias ? walk->end : STACK_NEEDS_REGISTERS);
    // There the frame pointer does not show where a compiler's frame ends.
    if (HAS_LINK_REGISTER && walk->mapping->has_bias && !runtimes_link_frames(walk->space))
        return false;
    return passes_no_return_address(walk, fp) && !returns_from_elsewhere(walk, fp) &&
           step_by_layout(walk, frame_pointer_layout);
}

// A function that has made its frame leaves in the link register either the address that it has
// saved, or one from a call of its own. After a recursive call, so does one that has not; so the
// first sign counts only where every function makes a frame at once.
static bool is_spent_link(const struct walk *walk, uint64_t link)
{
    struct code_reader code = target_code(walk->target);
    struct registers here = walk_registers(walk), caller;
    return (runtimes_link_frames(walk->space) &&
            frame_step(&frame_pointer_layout, &here, false, walk_stack(walk), &caller) ==
                FRAME_STEPPED &&
            walk_plain_address(walk, caller.value[REGISTER_PC]) == link) ||
           code_flows_to(code, link, walk->pc, 0) ||
           code_call_reach(code, link, walk->pc) == REACH_NEVER;
}

// Such code may be about to call a helper that builds its frame, as V8's baseline code does.
static bool may_be_just_called(const struct walk *walk)
{
    uint64_t top;
    return !walk->is_return && walk_fresh_return(walk, &top) && walk_may_return_to(walk, top) &&
           (!HAS_LINK_REGISTER || !is_spent_link(walk, top));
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
    struct runtime_frame frame = {walk->target, walk_registers(walk), walk->is_return,
                                  walk_stack(walk)};
    struct runtime_step step = runtimes_step(walk->space, &frame, turn);
    return step.kind != STEP_UNKNOWN && step_by_rule(walk, rule_from_runtime(step));
}

bool step_without_rule(struct walk *walk)
{
    if (!walk->mapping->has_bias && step_by_runtime(walk, TURN_FIRST))
        return true;
    if (!walk->is_return && may_lack_its_frame(walk))
        return walk_end_as(walk, STACK_NO_UNWIND_INFO);
    struct frame_layout layout;
    // No search of the stack would find a return address that is in the link register.
    bool may_skip_caller = HAS_LINK_REGISTER && may_be_just_called(walk);
    if ((!may_skip_caller && step_by_frame_pointer(walk)) ||
        (code_way_has_layout(follow_generated_code(walk, &layout)) &&
         step_by_layout(walk, layout)) ||
        step_by_runtime(walk, TURN_LAST))
        return true;
    return walk->end != STACK_COMPLETE && runtimes_link_frames(walk->space) &&
           !may_be_just_called(walk) && step_by_layout(walk, frame_pointer_layout);
}
