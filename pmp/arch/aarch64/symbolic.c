#include "pmp/arch/symbolic.h"

enum { WORD = 8, LAST_SCRATCH = 18 };
// A frame of over 4 KiB has its size in a register. Such a number counts from this base.
enum { ZERO = UINT8_MAX };

static const int kept[] = KEPT_REGISTERS;
static const struct frame_value unknown = {0};

// Only the registers that a walk knows are symbols.
struct symbolic symbolic_start(void)
{
    struct symbolic state = {.registers[GENERAL_SP] = FRAME_SUM(REGISTER_SP, 0),
                             .registers[REGISTER_LINK] = FRAME_SUM(REGISTER_LINK, 0)};
    for (int i = 0; i < KEPT_COUNT; i++)
        state.registers[kept[i]] = (struct frame_value)FRAME_SUM(kept[i], 0);
    return state;
}

static bool is_number(struct frame_value value)
{
    return value.is_known && value.base == ZERO && !value.loads;
}

static void load(struct symbolic *state, struct instruction instruction)
{
    struct frame_value base = symbolic_get(state, instruction.source);
    struct frame_value addr = symbolic_plus(base, instruction.value);
    symbolic_set(state, instruction.destination, symbolic_load(state, addr));
    symbolic_set(state, instruction.second, symbolic_load(state, symbolic_plus(addr, WORD)));
    if (instruction.writeback)
        symbolic_set(state, instruction.source, symbolic_plus(base, instruction.writeback));
}

static void store(struct symbolic *state, struct instruction instruction)
{
    struct frame_value base = symbolic_get(state, instruction.destination);
    const int sources[] = {instruction.source, instruction.second};
    for (int i = 0; i < 2 && symbolic_points_into_frame(instruction.destination); i++) {
        struct frame_value value = symbolic_get(state, sources[i]);
        // A link register that a call has overwritten must not come back as a word of the stack.
        if (symbolic_is_usable(value) || sources[i] == REGISTER_LINK)
            symbolic_store(state, symbolic_plus(base, instruction.value + i * WORD), value);
    }
    if (instruction.writeback)
        symbolic_set(state, instruction.destination, symbolic_plus(base, instruction.writeback));
}

// A stack pointer that has been loaded is another coroutine's.
static void move(struct symbolic *state, struct instruction instruction, int64_t amount)
{
    struct frame_value source = symbolic_get(state, instruction.source);
    bool switches = instruction.destination == GENERAL_SP &&
                    !symbolic_points_into_frame(instruction.source) && source.loads;
    symbolic_set(state, instruction.destination,
                 switches ? unknown : symbolic_plus(source, amount));
}

void symbolic_run(struct symbolic *state, struct instruction instruction)
{
    const struct frame_value zero = FRAME_SUM(ZERO, 0);
    uint32_t spoiled = instruction.spoiled;
    switch (instruction.kind) {
    case INSTRUCTION_MOVE:
        move(state, instruction, instruction.value);
        break;
    case INSTRUCTION_CONSTANT:
        symbolic_set(state, instruction.destination, symbolic_plus(zero, instruction.value));
        break;
    case INSTRUCTION_SUM:
        if (is_number(symbolic_get(state, instruction.second)))
            move(state, instruction,
                 instruction.value * state->registers[instruction.second].offsets[0]);
        else
            symbolic_set(state, instruction.destination, unknown);
        break;
    case INSTRUCTION_LOAD:
        load(state, instruction);
        break;
    case INSTRUCTION_STORE:
        store(state, instruction);
        break;
    case INSTRUCTION_CALL:
    case INSTRUCTION_CALL_INDIRECT:
        spoiled = ((2u << LAST_SCRATCH) - 1) | 1u << REGISTER_LINK;
        break;
    default:
        break;
    }
    for (; spoiled; spoiled &= spoiled - 1)
        symbolic_set(state, __builtin_ctz(spoiled), unknown);
}

bool symbolic_return(const struct symbolic *state, int64_t extra, struct frame_layout *layout)
{
    *layout = (struct frame_layout){.pc = state->registers[REGISTER_LINK],
                                    .sp = symbolic_plus(state->registers[GENERAL_SP], extra)};
    for (int i = 0; i < KEPT_COUNT; i++)
        layout->kept[i] = symbolic_kept(state, kept[i], kept[i]);
    // Code that returns to an address from anywhere else is jumping.
    return symbolic_is_usable(layout->sp) && symbolic_is_usable(layout->pc) &&
           (layout->pc.loads ? symbolic_points_into_frame(layout->pc.base)
                             : frame_layout_needs_link(layout) && !layout->pc.offsets[0]);
}

// No one instruction shows how much of the frame has been made before it.
bool symbolic_at_prologue(const struct symbolic *state, struct code_reader reader, uint64_t pc,
                          struct instruction instruction, struct frame_layout *layout)
{
    (void)state, (void)reader, (void)pc, (void)instruction, (void)layout;
    return false;
}
