#include "pmp/arch/hotspot_frame.h"

static bool looks_like_frame(uint64_t sp, uint64_t fp, struct word_reader stack)
{
    const uint64_t largest = LARGEST_FRAME;
    uint64_t sender_sp, last_sp;
    // From JDK 22, the last stack pointer counts in words from the frame pointer.
    return fp > sp && fp - sp < largest && stack.read(stack.context, fp + SENDER_SP, &sender_sp) &&
           sender_sp > fp + RETURN_ADDRESS && sender_sp - fp < largest &&
           stack.read(stack.context, fp + LAST_SP, &last_sp) &&
           (-last_sp < MOST_VARIABLES || (last_sp < fp && fp - last_sp < largest));
}

// Compiled code may leave its caller's frame pointer in the register, but never looks below it.
static bool runs_in_frame(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 200, MOST_BRANCHES = 16 };
    struct code_window window = {.reader = code};
    uint64_t branches[MOST_BRANCHES];
    size_t branch_count = 0;
    for (int i = 0; i < BUDGET; i++) {
        struct bytes bytes = code_window_at(&window, pc);
        struct instruction next = instruction_decode(bytes);
        if ((next.kind == INSTRUCTION_LOAD && next.source == GENERAL_FP && next.value <= LAST_SP) ||
            hotspot_is_dispatch(bytes))
            return true;
        pc += next.size;
        if (next.kind == INSTRUCTION_BRANCH && branch_count < MOST_BRANCHES)
            branches[branch_count++] = pc + next.value;
        if (next.kind == INSTRUCTION_JUMP)
            pc += next.value;
        if (next.kind != INSTRUCTION_INVALID && next.kind < INSTRUCTION_JUMP_INDIRECT &&
            !instruction_writes(next, GENERAL_FP))
            continue;
        if (!branch_count)
            break;
        pc = branches[--branch_count];
    }
    return false;
}

bool hotspot_interpreter_layout(const struct registers *frame, struct code_reader code,
                                struct word_reader stack, struct frame_layout *layout)
{
    *layout = frame_pointer_layout;
    layout->sp = (struct frame_value){true, REGISTER_FP, 1, {SENDER_SP}};
    return registers_has(frame, REGISTER_FP) &&
           looks_like_frame(frame->value[REGISTER_SP], frame->value[REGISTER_FP], stack) &&
           runs_in_frame(code, frame->value[REGISTER_PC]);
}

enum frame_step hotspot_read_frame(const struct registers *frame, bool calls_java,
                                   struct code_reader code, struct word_reader stack,
                                   struct hotspot_frame *out)
{
    uint64_t fp = frame->value[REGISTER_FP], size = fp - frame->value[REGISTER_SP];
    uint64_t sender_sp = value_or_0(frame, hotspot_cpu.sender_register), last_sp = 0;
    bool is_whole = size >= (uint64_t)(WORD - hotspot_cpu.bytecode_at);
    *out = (struct hotspot_frame){0};
    if (size >= LARGEST_FRAME || fp % WORD || (calls_java && !is_whole))
        return FRAME_IMPLAUSIBLE;
    if (frame_step(&frame_pointer_layout, frame, false, stack, &out->caller) != FRAME_STEPPED ||
        (size && !stack.read(stack.context, fp + SENDER_SP, &sender_sp)))
        return FRAME_UNREADABLE;
    if (is_whole &&
        (!stack.read(stack.context, fp + LAST_SP, &last_sp) ||
         !stack.read(stack.context, fp + METHOD, &out->method) ||
         !stack.read(stack.context, fp + hotspot_cpu.bytecode_at, &out->saved_bytecode)))
        return FRAME_UNREADABLE;
    if (last_sp && -last_sp < MOST_VARIABLES)
        last_sp = fp + last_sp * WORD;
    if (hotspot_cpu.overlaps_caller && fp + RETURN_ADDRESS - sender_sp < LARGEST_FRAME)
        sender_sp = out->caller.value[REGISTER_SP];
    // A call through a method handle moves the return address up, over its last argument.
    if (sender_sp < fp + RETURN_ADDRESS || sender_sp - fp >= LARGEST_FRAME ||
        (is_whole && !out->method) ||
        !(calls_java || hotspot_is_own_or_callers(frame, code, last_sp)))
        return FRAME_IMPLAUSIBLE;
    out->live_bytecode = last_sp ? 0 : value_or_0(frame, hotspot_cpu.bytecode_register);
    out->caller.value[REGISTER_SP] = sender_sp;
    return FRAME_STEPPED;
}

// One way through the code, which takes no branch.
struct way_ahead {
    struct symbolic state;
    enum instruction_kind last;
    bool has_called, has_jumped_out;
    int64_t rise; // of the stack pointer, at its highest
};

static struct way_ahead look_ahead(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 200 };
    struct code_window window = {.reader = code};
    struct way_ahead way = {.state = symbolic_start()};
    struct frame_value first_sp = way.state.registers[GENERAL_SP];
    int64_t rise = 0;
    for (int i = 0;
         i < BUDGET && symbolic_distance(way.state.registers[GENERAL_SP], first_sp, &rise); i++) {
        struct bytes bytes = code_window_at(&window, pc);
        struct instruction next = instruction_decode(bytes);
        way.rise = rise > way.rise ? rise : way.rise;
        way.has_jumped_out = !bytes.size && way.last == INSTRUCTION_JUMP;
        way.last = next.kind;
        pc += next.size + (next.kind == INSTRUCTION_JUMP ? next.value : 0);
        bool is_call = instruction_calls(next);
        way.has_called |= is_call;
        if (instruction_runs_on(next) || is_call)
            symbolic_run(&way.state, next);
        else if (next.kind != INSTRUCTION_JUMP && next.kind != INSTRUCTION_BRANCH)
            break;
    }
    return way;
}

// What follows a call may be other code, since some never return. A method jumps through a register
// for a switch, and a stub does so to leave.
bool hotspot_body_layout(struct code_reader code, uint64_t pc, int32_t whole, bool is_method,
                         struct frame_layout *layout)
{
    struct way_ahead way = look_ahead(code, pc);
    if (is_method && way.has_jumped_out && !way.has_called)
        return symbolic_return(&way.state, 0, layout);
    *layout = frame_layout_of_size(whole);
    return way.rise == whole || (!way.rise && (is_method || way.has_called));
}
