#include "pmp/arch/hotspot_frame.h"

// As `struct registers` numbers them. r13 has the bytecode's address, but the caller's stack
// pointer while a method is entered. While one is left, that is in rbx, and the return address in
// r13.
enum { DWARF_RAX = 0, DWARF_RBX = 3, DWARF_R13 = 13 };

const struct hotspot_cpu hotspot_cpu = {-64, DWARF_R13, DWARF_R13, false};

bool hotspot_is_dispatch(struct bytes code)
{
    return code.size >= 4 && memcmp(code.data, "\x41\xff\x24\xda", 4) == 0; // jmp *(%r10,%rbx,8)
}

bool hotspot_is_own_or_callers(const struct registers *frame, struct code_reader code,
                               uint64_t last_sp)
{
    (void)code;
    // A return address and the alignment for compiled code leave no room for a compiled frame.
    return !last_sp || last_sp - frame->value[REGISTER_SP] <= 3 * WORD ||
           last_sp == value_or_0(frame, DWARF_R13) || last_sp == value_or_0(frame, DWARF_RBX);
}

size_t hotspot_guess_callers(const struct registers *frame, struct code_reader code,
                             struct word_reader stack,
                             struct registers guesses[HOTSPOT_MOST_GUESSES])
{
    (void)code;
    uint64_t sp = frame->value[REGISTER_SP], r13 = value_or_0(frame, DWARF_R13);
    bool is_entering = r13 - sp < LARGEST_FRAME;
    uint64_t sender_sp = is_entering ? r13 : value_or_0(frame, DWARF_RBX);
    uint64_t pcs[HOTSPOT_MOST_GUESSES] = {is_entering ? 0 : r13};
    if (sender_sp - sp >= LARGEST_FRAME ||
        (sp < sender_sp && !stack.read(stack.context, sp, &pcs[1])))
        return 0;
    pcs[2] = is_entering ? value_or_0(frame, DWARF_RAX) : 0;
    if (is_entering && sp + WORD < sender_sp)
        stack.read(stack.context, sp + WORD, &pcs[3]);
    for (size_t i = 0; i < HOTSPOT_MOST_GUESSES; i++) {
        guesses[i] = (struct registers){0};
        registers_set(&guesses[i], REGISTER_PC, pcs[i]);
        registers_set(&guesses[i], REGISTER_SP, sender_sp);
        registers_set(&guesses[i], REGISTER_FP, frame->value[REGISTER_FP]);
    }
    return HOTSPOT_MOST_GUESSES;
}

// Its only jumps lead out of the method, so the instructions are taken in a row.
bool hotspot_prologue_layout(struct code_reader code, uint64_t entry, uint64_t pc,
                             struct frame_layout *layout)
{
    enum { LONGEST_PROLOGUE = 256 };
    struct code_window window = {.reader = code};
    int64_t size = 0;
    bool has_saved_fp = false;
    uint64_t at = entry;
    while (at < pc && pc - entry < LONGEST_PROLOGUE) {
        struct instruction next = instruction_decode(code_window_at(&window, at));
        bool moves_sp =
            next.kind == INSTRUCTION_MOVE && next.destination == RSP && next.source == RSP;
        if (next.kind == INSTRUCTION_INVALID ||
            (instruction_writes(next, RSP) && !moves_sp && next.kind != INSTRUCTION_PUSH))
            return false;
        size += moves_sp ? -next.value : next.kind == INSTRUCTION_PUSH ? WORD : 0;
        has_saved_fp |=
            next.source == RBP && (next.kind == INSTRUCTION_PUSH || next.kind == INSTRUCTION_STORE);
        at += next.size;
    }
    if ((at != pc && pc > entry) || size < 0 || size >= LARGEST_FRAME)
        return false;
    *layout = frame_layout_of_size((int32_t)size);
    if (!has_saved_fp)
        layout->kept[0] = frame_layout_of_size(0).kept[0];
    return true;
}

// Its usual way skips each rare case by a branch, and leaves by a branch to a jump.
bool hotspot_adapter_layouts(struct code_reader code, uint64_t pc, struct frame_layout layouts[2])
{
    enum { BUDGET = 600 };
    struct code_window window = {.reader = code};
    struct symbolic state = symbolic_start();
    struct instruction next = {0};
    for (int i = 0; i < BUDGET; i++) {
        next = instruction_decode(code_window_at(&window, pc));
        pc += next.size;
        if (instruction_runs_on(next))
            symbolic_run(&state, next);
        else if (next.kind != INSTRUCTION_BRANCH)
            break;
        else if (next.value > 0 &&
                 instruction_decode(code_window_at(&window, pc + next.value)).kind !=
                     INSTRUCTION_JUMP)
            pc += next.value;
    }
    if (next.kind != INSTRUCTION_JUMP_INDIRECT || !symbolic_return(&state, 0, &layouts[0]))
        return false;
    layouts[1] = layouts[0];
    layouts[1].sp = state.registers[R13];
    return true;
}
