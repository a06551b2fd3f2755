#include "pmp/arch/hotspot.h"

#include "pmp/arch/x86_64/symbolic.h"

// From the frame pointer. The interpreter makes room for a method's variables in its caller's
// frame, so it keeps the caller's own stack pointer.
enum {
    RETURN_ADDRESS = 8,
    SENDER_SP = -8,
    LAST_SP = -16, // 0 unless it is calling a Java method
    METHOD = -24,
    BYTECODE = -64,
    FIXED_SIZE = 72,
};
enum { WORD = 8, MOST_VARIABLES = 1 << 16, LARGEST_FRAME = MOST_VARIABLES * WORD };

// As `struct registers` numbers them. r13 has the bytecode's address, but the caller's stack
// pointer while a method is entered. While one is left, that is in rbx, and the return address in
// r13.
enum { DWARF_RAX = 0, DWARF_RBX = 3, DWARF_R13 = 13 };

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
    static const char next_bytecode[] = "\x41\xff\x24\xda"; // jmp *(%r10,%rbx,8)
    struct code_window window = {.reader = code};
    uint64_t branches[MOST_BRANCHES];
    size_t branch_count = 0;
    for (int i = 0; i < BUDGET; i++) {
        struct bytes bytes = code_window_at(&window, pc);
        struct instruction next = instruction_decode(bytes);
        if ((next.kind == INSTRUCTION_LOAD && next.source == RBP && next.value <= LAST_SP) ||
            (next.size == strlen(next_bytecode) && !memcmp(bytes.data, next_bytecode, next.size)))
            return true;
        pc += next.size;
        if (next.kind == INSTRUCTION_BRANCH && branch_count < MOST_BRANCHES)
            branches[branch_count++] = pc + next.value;
        if (next.kind == INSTRUCTION_JUMP)
            pc += next.value;
        if (next.kind != INSTRUCTION_INVALID && next.kind < INSTRUCTION_JUMP_INDIRECT &&
            !instruction_writes(next, RBP))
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

static uint64_t value_or_0(const struct registers *frame, int number)
{
    return registers_has(frame, number) ? frame->value[number] : 0;
}

static bool is_own_or_callers(const struct registers *frame, uint64_t last_sp)
{
    // A return address and the alignment for compiled code leave no room for a compiled frame.
    return !last_sp || last_sp - frame->value[REGISTER_SP] <= 3 * WORD ||
           last_sp == value_or_0(frame, DWARF_R13) || last_sp == value_or_0(frame, DWARF_RBX);
}

enum frame_step hotspot_read_frame(const struct registers *frame, bool calls_java,
                                   struct word_reader stack, struct hotspot_frame *out)
{
    uint64_t fp = frame->value[REGISTER_FP], size = fp - frame->value[REGISTER_SP];
    uint64_t sender_sp = value_or_0(frame, DWARF_R13), last_sp = 0;
    *out = (struct hotspot_frame){0};
    if (size >= LARGEST_FRAME || fp % WORD || (calls_java && size < FIXED_SIZE))
        return FRAME_IMPLAUSIBLE;
    if (frame_step(&frame_pointer_layout, frame, false, stack, &out->caller) != FRAME_STEPPED ||
        (size && !stack.read(stack.context, fp + SENDER_SP, &sender_sp)))
        return FRAME_UNREADABLE;
    if (size >= FIXED_SIZE && (!stack.read(stack.context, fp + LAST_SP, &last_sp) ||
                               !stack.read(stack.context, fp + METHOD, &out->method) ||
                               !stack.read(stack.context, fp + BYTECODE, &out->saved_bytecode)))
        return FRAME_UNREADABLE;
    if (last_sp && -last_sp < MOST_VARIABLES)
        last_sp = fp + last_sp * WORD;
    // A call through a method handle moves the return address up, over its last argument.
    if (sender_sp < fp + RETURN_ADDRESS || sender_sp - fp >= LARGEST_FRAME ||
        (size >= FIXED_SIZE && !out->method) || !(calls_java || is_own_or_callers(frame, last_sp)))
        return FRAME_IMPLAUSIBLE;
    out->live_bytecode = last_sp ? 0 : value_or_0(frame, DWARF_R13);
    out->caller.value[REGISTER_SP] = sender_sp;
    return FRAME_STEPPED;
}

size_t hotspot_guess_callers(const struct registers *frame, struct word_reader stack,
                             struct registers guesses[HOTSPOT_MOST_GUESSES])
{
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
    struct frame_value first_sp = way.state.registers[RSP];
    int64_t rise = 0;
    for (int i = 0; i < BUDGET && symbolic_distance(way.state.registers[RSP], first_sp, &rise);
         i++) {
        struct bytes bytes = code_window_at(&window, pc);
        struct instruction next = instruction_decode(bytes);
        way.rise = rise > way.rise ? rise : way.rise;
        way.has_jumped_out = !bytes.size && way.last == INSTRUCTION_JUMP;
        way.last = next.kind;
        pc += next.size + (next.kind == INSTRUCTION_JUMP ? next.value : 0);
        bool is_call = next.kind == INSTRUCTION_CALL || next.kind == INSTRUCTION_CALL_INDIRECT;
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
