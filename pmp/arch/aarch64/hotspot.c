#include "pmp/arch/hotspot_frame.h"

// The caller's stack pointer comes in x13, or from JDK 20 in x19.
enum { OLD_SENDER = 13, NEW_SENDER = 19 };

const struct hotspot_cpu hotspot_cpu = {
    .bytecode_at = -72, .bytecode_register = 22, OLD_SENDER, .overlaps_caller = true};

bool hotspot_is_dispatch(struct bytes code)
{
    struct cursor in = cursor_at(code, 0);
    return cursor_uint(&in, INSTRUCTION_SIZE) == 0xf8695aa9; // ldr x9, [x21, w9, uxtw 3]
}

// Where the interpreter is entering a method or has left its frame, the return address is in the
// link register.
struct between_frames {
    bool is_so;
    int sender;      // the register with the caller's stack pointer
    bool has_set_fp; // to the new frame, which has the caller's
    bool pops_link;  // with its next instruction, and the frame pointer too
};

static bool stores_sender(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_STORE && instruction.destination == GENERAL_SP &&
           instruction.source == NO_REGISTER && instruction.value == 8L * WORD &&
           (instruction.second == OLD_SENDER || instruction.second == NEW_SENDER);
}

// On the way into a method, each branch forwards skips a rare case.
static struct between_frames look_between_frames(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 100, LONGEST_EXIT = 4 };
    struct code_window window = {.reader = code};
    bool sets_fp = false;
    int sp_source = GENERAL_SP;
    struct instruction first = instruction_at(code, pc);
    bool pops_link = first.kind == INSTRUCTION_LOAD && first.destination == GENERAL_FP &&
                     first.second == REGISTER_LINK;
    for (int i = 0; i < BUDGET; i++) {
        struct bytes bytes = code_window_at(&window, pc);
        struct instruction next = instruction_decode(bytes);
        if (stores_sender(next))
            return (struct between_frames){true, next.second, !sets_fp, false};
        if (next.kind == INSTRUCTION_RETURN)
            return (struct between_frames){i < LONGEST_EXIT && sets_fp == pops_link, sp_source,
                                           pops_link, pops_link};
        if (!instruction_runs_on(next) && next.kind != INSTRUCTION_BRANCH)
            break;
        sets_fp |= instruction_writes(next, GENERAL_FP);
        // A move and an alignment have their source in the same bits.
        if (instruction_writes(next, GENERAL_SP))
            sp_source = (int)(code_word_at(code, pc) >> 5 & 0x1f);
        pc += next.size + (next.kind == INSTRUCTION_BRANCH && next.value > 0 ? next.value : 0);
    }
    return (struct between_frames){0};
}

// An expression stack has no fixed distance from the stack pointer, so only the code can tell.
bool hotspot_is_own_or_callers(const struct registers *frame, struct code_reader code,
                               uint64_t last_sp)
{
    (void)last_sp;
    return !look_between_frames(code, frame->value[REGISTER_PC]).is_so;
}

size_t hotspot_guess_callers(const struct registers *frame, struct code_reader code,
                             struct word_reader stack,
                             struct registers guesses[HOTSPOT_MOST_GUESSES])
{
    struct between_frames place = look_between_frames(code, frame->value[REGISTER_PC]);
    uint64_t link, fp = frame->value[REGISTER_FP],
                   sp = value_or_0(frame, place.sender) & -2UL * WORD;
    if (!place.is_so || !registers_link(frame, &link) ||
        sp - frame->value[REGISTER_SP] + LARGEST_FRAME >= 2UL * LARGEST_FRAME ||
        (place.pops_link && !stack.read(stack.context, fp + RETURN_ADDRESS, &link)) ||
        (place.has_set_fp && !stack.read(stack.context, fp, &fp)))
        return 0;
    guesses[0] = (struct registers){0};
    registers_set(&guesses[0], REGISTER_PC, link);
    registers_set(&guesses[0], REGISTER_SP, sp);
    registers_set(&guesses[0], REGISTER_FP, fp);
    return 1;
}

// Its only jumps lead out of the method, so the instructions are taken in a row.
bool hotspot_prologue_layout(struct code_reader code, uint64_t entry, uint64_t pc,
                             struct frame_layout *layout)
{
    enum { LONGEST_PROLOGUE = 256 };
    struct symbolic state = symbolic_start();
    bool has_saved_link = false;
    if (pc > entry && pc - entry >= LONGEST_PROLOGUE)
        return false;
    for (uint64_t at = entry; at < pc; at += INSTRUCTION_SIZE) {
        struct instruction next = instruction_at(code, at);
        if (next.kind == INSTRUCTION_INVALID)
            return false;
        has_saved_link |= next.kind == INSTRUCTION_STORE && next.second == REGISTER_LINK;
        symbolic_run(&state, next);
    }
    int64_t size;
    if (!symbolic_distance(symbolic_start().registers[GENERAL_SP], state.registers[GENERAL_SP],
                           &size) ||
        size < 0 || size >= LARGEST_FRAME)
        return false;
    *layout = frame_layout_of_size(has_saved_link ? (int32_t)size : 0);
    layout->sp.offsets[0] = (int32_t)size;
    return true;
}

static bool sets_sender(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_MOVE && instruction.source == GENERAL_SP &&
           !instruction.value &&
           (instruction.destination == OLD_SENDER || instruction.destination == NEW_SENDER);
}

// The caller's stack pointer, if the adapter has put that into its register already.
static struct frame_value find_earlier_sender(struct code_reader code, uint64_t pc)
{
    enum { BUDGET = 600 };
    for (uint64_t back = 1; back <= BUDGET; back++) {
        struct instruction before = instruction_at(code, pc - back * INSTRUCTION_SIZE);
        if (sets_sender(before))
            return (struct frame_value)FRAME_SUM(before.destination, 0);
        if (!instruction_runs_on(before))
            break;
    }
    return (struct frame_value){0};
}

// Its usual way skips each rare case by a branch, and leaves by a branch to a jump.
bool hotspot_adapter_layouts(struct code_reader code, uint64_t pc, struct frame_layout layouts[2])
{
    enum { BUDGET = 600 };
    struct symbolic state = symbolic_start();
    struct frame_value sender = find_earlier_sender(code, pc);
    struct instruction next = {0};
    for (int i = 0; i < BUDGET; i++) {
        next = instruction_at(code, pc);
        pc += INSTRUCTION_SIZE;
        if (sets_sender(next))
            sender = state.registers[GENERAL_SP];
        if (instruction_runs_on(next))
            symbolic_run(&state, next);
        else if (next.kind != INSTRUCTION_BRANCH)
            break;
        else if (next.value > 0 && instruction_at(code, pc + next.value).kind != INSTRUCTION_JUMP)
            pc += next.value;
    }
    // The interpreter finds its frame by the frame pointer.
    state.registers[GENERAL_SP] = symbolic_start().registers[GENERAL_SP];
    if (next.kind != INSTRUCTION_JUMP_INDIRECT || !symbolic_return(&state, 0, &layouts[0]))
        return false;
    layouts[1] = layouts[0];
    layouts[1].sp = sender;
    return true;
}
