#include "pmp/arch/hotspot.h"

#include "pmp/arch/x86_64/instruction.h"

// From the frame pointer. The interpreter makes room for a method's variables in its caller's
// frame, so it keeps the caller's own stack pointer.
enum { SENDER_SP = -8, LAST_SP = -16, RETURN_ADDRESS = 8, MOST_VARIABLES = 1 << 16 };

static bool looks_like_frame(uint64_t sp, uint64_t fp, struct word_reader stack)
{
    const uint64_t largest = MOST_VARIABLES * sizeof(uint64_t);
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
