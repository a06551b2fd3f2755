#include "pmp/arch/symbolic.h"

enum { WORD = 8 };

static const int kept_in_code[KEPT_COUNT] = {RBP, RBX, R12, R13, R14, R15};
static const struct frame_value unknown = {0};

// Only the registers that outlast a call are symbols, since a walk knows no others; and r10, in
// which gcc keeps the caller's stack pointer while it realigns a frame.
struct symbolic symbolic_start(void)
{
    static const int kept[] = KEPT_REGISTERS;
    struct symbolic state = {.registers[RSP] = {true, REGISTER_SP, 0, {0}},
                             .registers[R10] = {true, REGISTER_INNERMOST, 0, {0}}};
    for (int i = 0; i < KEPT_COUNT; i++)
        state.registers[kept_in_code[i]] = (struct frame_value){true, kept[i], 0, {0}};
    return state;
}

static void pop(struct symbolic *state, int destination)
{
    struct frame_value sp = state->registers[RSP];
    state->registers[RSP] = symbolic_plus(sp, WORD);
    symbolic_set(state, destination, symbolic_load(state, sp));
}

static void lose_scratch_registers(struct symbolic *state)
{
    for (int number = 0; number < GENERAL_COUNT; number++)
        if (number < R12 && number != RBX && number != RSP && number != RBP)
            state->registers[number] = unknown;
}

void symbolic_run(struct symbolic *state, struct instruction instruction)
{
    struct frame_value source = symbolic_get(state, instruction.source);
    switch (instruction.kind) {
    case INSTRUCTION_OTHER:
        symbolic_set(state, instruction.destination, unknown);
        symbolic_set(state, instruction.source, unknown);
        break;
    case INSTRUCTION_MOVE:
        symbolic_set(state, instruction.destination, symbolic_plus(source, instruction.value));
        break;
    case INSTRUCTION_LOAD:
        symbolic_set(state, instruction.destination,
                     symbolic_points_into_frame(instruction.source) ||
                             instruction.destination != RSP
                         ? symbolic_load(state, symbolic_plus(source, instruction.value))
                         : unknown);
        break;
    case INSTRUCTION_STORE:
        if (source.is_known && symbolic_points_into_frame(instruction.destination))
            symbolic_store(
                state,
                symbolic_plus(symbolic_get(state, instruction.destination), instruction.value),
                source);
        break;
    case INSTRUCTION_PUSH:
        state->registers[RSP] = symbolic_plus(state->registers[RSP], -WORD);
        symbolic_store(state, state->registers[RSP], source);
        break;
    case INSTRUCTION_POP:
        pop(state, instruction.destination);
        break;
    case INSTRUCTION_LEAVE:
        state->registers[RSP] = state->registers[RBP];
        pop(state, RBP);
        break;
    case INSTRUCTION_CALL:
    case INSTRUCTION_CALL_INDIRECT:
        lose_scratch_registers(state);
        break;
    default:
        break;
    }
}

bool symbolic_return(const struct symbolic *state, int64_t extra, struct frame_layout *layout)
{
    static const int kept[] = KEPT_REGISTERS;
    struct frame_value sp = state->registers[RSP];
    *layout = (struct frame_layout){.pc = symbolic_load(state, sp),
                                    .sp = symbolic_plus(sp, WORD + extra)};
    for (int i = 0; i < KEPT_COUNT; i++)
        layout->kept[i] = symbolic_kept(state, kept_in_code[i], kept[i]);
    // Code that pushes an address and returns to it is jumping.
    return symbolic_is_usable(layout->sp) && symbolic_is_usable(layout->pc) && layout->pc.loads;
}

// At "mov %rsp, %rbp", the return address lies just above the pushed rbp.
bool symbolic_at_prologue(const struct symbolic *state, struct code_reader reader, uint64_t pc,
                          struct instruction instruction, struct frame_layout *layout)
{
    enum { PUSH_RBP = 0x55 };
    if (instruction.destination != RBP || instruction.source != RSP || instruction.value)
        return false;
    uint8_t before = 0;
    reader.read(reader.context, pc - 1, &before, 1);
    struct symbolic undone = *state;
    pop(&undone, RBP);
    return before == PUSH_RBP && symbolic_return(&undone, 0, layout);
}
