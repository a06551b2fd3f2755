#include "pmp/arch/sbcl.h"

#include "pmp/arch/instruction.h"

const int sbcl_frame_register = REGISTER_FP;
const int sbcl_package_shift = 8;
const char sbcl_entry_symbol[] = "call_into_lisp_";
const bool sbcl_has_immobile_space = true;

enum { WORD = 8, PATTERN_SIZE = 3 };

static bool is_at(struct code_reader code, uint64_t pc, const uint8_t pattern[PATTERN_SIZE])
{
    uint8_t found[PATTERN_SIZE];
    return code.read(code.context, pc, found, sizeof(found)) == sizeof(found) &&
           memcmp(found, pattern, sizeof(found)) == 0;
}

// Whether `addr` lies after the move that gives the next frame its pointer, and no further than
// in the call itself.
static bool has_callees_frame(struct code_reader code, uint64_t addr)
{
    enum { FARTHEST = 32, MOVE_SIZE = 3, MOST_BETWEEN = 3 };
    struct code_window window = {.reader = code};
    for (uint64_t start = addr - FARTHEST; start <= addr - MOVE_SIZE; start++) {
        struct instruction next = instruction_decode(code_window_at(&window, start));
        if (next.kind != INSTRUCTION_MOVE || next.destination != RBP || next.value ||
            next.size != MOVE_SIZE)
            continue;
        uint64_t pc = start + next.size;
        for (int i = 0; i <= MOST_BETWEEN && instruction_runs_on(next); i++) {
            next = instruction_decode(code_window_at(&window, pc));
            pc += next.size;
        }
        if (instruction_calls(next) && addr < pc)
            return true;
    }
    return false;
}

size_t sbcl_entry_size(struct code_reader code, uint64_t pc)
{
    static const uint8_t pop_into_frame[] = {0x8f, 0x45, WORD};
    return is_at(code, pc, pop_into_frame) ? PATTERN_SIZE : 0;
}

// Whether the frame pointer is the caller's again. The return address may then still have to be
// put on top.
static bool has_left_frame(struct code_reader code, uint64_t pc, bool *is_on_top)
{
    enum { BUDGET = 12 };
    // A function that leaves values on the stack may return with this.
    static const uint8_t jump_by_old_frame[] = {0xff, 0x63, (uint8_t)-WORD};
    *is_on_top = !is_at(code, pc, jump_by_old_frame);
    if (!*is_on_top)
        return true;
    struct code_window window = {.reader = code};
    for (int i = 0; i < BUDGET; i++) {
        struct instruction next = instruction_decode(code_window_at(&window, pc));
        if (!instruction_runs_on(next) || instruction_writes(next, RBP))
            return next.kind == INSTRUCTION_RETURN;
        *is_on_top &= !instruction_writes(next, RSP);
        pc += next.size;
    }
    return false;
}

static bool drop_callees_frame(struct registers *registers, struct word_reader stack)
{
    uint64_t *fp = &registers->value[REGISTER_FP];
    return stack.read(stack.context, *fp, fp);
}

static enum frame_step return_from_top(const struct registers *frame, bool has_own_frame,
                                       struct word_reader stack, struct registers *caller)
{
    struct frame_layout layout = frame_layout_of_size(0);
    enum frame_step step = frame_step(&layout, frame, false, stack, caller);
    return step == FRAME_STEPPED && has_own_frame && !drop_callees_frame(caller, stack)
               ? FRAME_UNREADABLE
               : step;
}

enum frame_step sbcl_leave_frame(const struct registers *frame, struct word_reader stack,
                                 struct registers *caller)
{
    return frame_step(&frame_pointer_layout, frame, false, stack, caller);
}

enum frame_step sbcl_leave_function(struct code_reader code, const struct registers *frame,
                                    struct word_reader stack, struct registers *caller)
{
    uint64_t pc = frame->value[REGISTER_PC];
    bool is_on_top;
    if (sbcl_entry_size(code, pc))
        return return_from_top(frame, true, stack, caller);
    if (has_left_frame(code, pc, &is_on_top))
        return is_on_top ? return_from_top(frame, false, stack, caller) : FRAME_IMPLAUSIBLE;
    struct registers own = *frame;
    if (has_callees_frame(code, pc) && !drop_callees_frame(&own, stack))
        return FRAME_UNREADABLE;
    return sbcl_leave_frame(&own, stack, caller);
}

uint64_t sbcl_stubs_return(struct code_reader code, const struct registers *frame, bool is_return,
                           struct word_reader stack)
{
    (void)code;
    uint64_t top;
    return !is_return && stack.read(stack.context, frame->value[REGISTER_SP], &top) ? top : 0;
}

enum frame_step sbcl_leave_stub(struct code_reader code, const struct registers *frame,
                                uint64_t return_addr, struct word_reader stack,
                                struct registers *caller)
{
    bool is_on_top;
    if (has_left_frame(code, frame->value[REGISTER_PC], &is_on_top))
        return is_on_top ? return_from_top(frame, false, stack, caller) : FRAME_IMPLAUSIBLE;
    // A routine that passes its work on to a function makes a frame for that one.
    uint64_t in_frame;
    if (!stack.read(stack.context, frame->value[REGISTER_FP] + WORD, &in_frame))
        return FRAME_UNREADABLE;
    return return_from_top(
        frame, in_frame == return_addr || has_callees_frame(code, return_addr - 1), stack, caller);
}
