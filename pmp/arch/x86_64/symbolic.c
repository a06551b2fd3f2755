#include "pmp/arch/x86_64/symbolic.h"

enum { WORD = 8, MAX_FRAME_SIZE = 1 << 28 };

static const int kept_in_code[KEPT_COUNT] = {RBP, RBX, R12, R13, R14, R15};
static const struct frame_value unknown = {0};

// Only the registers that outlast a call are symbols, since a walk knows no others; and r10, in
// which gcc keeps the caller's stack pointer while it realigns a frame.
struct symbolic symbolic_start(void)
{
    static const int kept[] = KEPT_REGISTERS;
    struct symbolic state = {.registers[RSP] = {true, REGISTER_SP, 0, {0}},
                             .registers[R10] = {true, REGISTER_REALIGNS, 0, {0}}};
    for (int i = 0; i < KEPT_COUNT; i++)
        state.registers[kept_in_code[i]] = (struct frame_value){true, kept[i], 0, {0}};
    return state;
}

static struct frame_value plus(struct frame_value value, int64_t amount)
{
    int64_t offset = value.offsets[value.loads] + amount;
    if (offset <= -MAX_FRAME_SIZE || offset >= MAX_FRAME_SIZE)
        return unknown;
    value.offsets[value.loads] = (int32_t)offset;
    return value;
}

bool symbolic_distance(struct frame_value a, struct frame_value b, int64_t *distance)
{
    *distance = (int64_t)a.offsets[a.loads] - b.offsets[b.loads];
    return a.is_known && b.is_known && a.base == b.base && a.loads == b.loads &&
           memcmp(a.offsets, b.offsets, a.loads * sizeof(*a.offsets)) == 0;
}

// The index of the store to `addr`, or their count.
static size_t find_store(const struct symbolic *state, struct frame_value addr)
{
    int64_t distance;
    for (size_t i = 0; i < state->store_count; i++)
        if (symbolic_distance(addr, state->stores[i].addr, &distance) && !distance)
            return i;
    return state->store_count;
}

static void store(struct symbolic *state, struct frame_value addr, struct frame_value value)
{
    size_t index = find_store(state, addr);
    state->has_lost_stores |= addr.is_known && index == MOST_STORES;
    if (!addr.is_known || index == MOST_STORES)
        return;
    state->stores[index] = (struct store){addr, value};
    state->store_count += index == state->store_count;
}

static struct frame_value load(const struct symbolic *state, struct frame_value addr)
{
    size_t index = find_store(state, addr);
    if (index < state->store_count)
        return state->stores[index].value;
    if (!addr.is_known || addr.loads == MOST_LOADS)
        return unknown;
    addr.loads++;
    return addr;
}

static struct frame_value get(const struct symbolic *state, int number)
{
    return number == NO_REGISTER ? unknown : state->registers[number];
}

static void set(struct symbolic *state, int number, struct frame_value value)
{
    // What is pushed after an alloca or a realignment can still be followed until it is popped.
    if (number == RSP && !value.is_known && REGISTER_COUNT + state->opaque_count < UINT8_MAX)
        value = (struct frame_value){true, REGISTER_COUNT + state->opaque_count++, 0, {0}};
    if (number != NO_REGISTER)
        state->registers[number] = value;
}

static void pop(struct symbolic *state, int destination)
{
    struct frame_value sp = state->registers[RSP];
    state->registers[RSP] = plus(sp, WORD);
    set(state, destination, load(state, sp));
}

// A stack pointer that comes from anywhere but the frame is another coroutine's.
static bool points_into_frame(int number)
{
    return number == RSP || number == RBP;
}

static void lose_scratch_registers(struct symbolic *state)
{
    for (int number = 0; number < GENERAL_COUNT; number++)
        if (number < R12 && number != RBX && number != RSP && number != RBP)
            state->registers[number] = unknown;
}

void symbolic_run(struct symbolic *state, struct instruction instruction)
{
    struct frame_value source = get(state, instruction.source);
    switch (instruction.kind) {
    case INSTRUCTION_OTHER:
        set(state, instruction.destination, unknown);
        set(state, instruction.source, unknown);
        break;
    case INSTRUCTION_MOVE:
        set(state, instruction.destination, plus(source, instruction.value));
        break;
    case INSTRUCTION_LOAD:
        set(state, instruction.destination,
            points_into_frame(instruction.source) || instruction.destination != RSP
                ? load(state, plus(source, instruction.value))
                : unknown);
        break;
    case INSTRUCTION_STORE:
        if (source.is_known && points_into_frame(instruction.destination))
            store(state, plus(get(state, instruction.destination), instruction.value), source);
        break;
    case INSTRUCTION_PUSH:
        state->registers[RSP] = plus(state->registers[RSP], -WORD);
        store(state, state->registers[RSP], source);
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

// A register that is yet to be pushed may be restored through the frame pointer, from a place that
// holds something else now.
static bool is_saved_by_other_base(const struct symbolic *state, int number, int base)
{
    for (size_t i = 0; i < state->store_count; i++) {
        const struct store *store = &state->stores[i];
        if (store->value.is_known && store->value.base == number && !store->value.loads &&
            store->addr.base != base)
            return true;
    }
    return false;
}

static bool follows_from_registers(struct frame_value value)
{
    return value.is_known && value.base < REGISTER_COUNT;
}

bool symbolic_return(const struct symbolic *state, int64_t extra, struct frame_layout *layout)
{
    static const int kept[] = KEPT_REGISTERS;
    struct frame_value sp = state->registers[RSP];
    *layout = (struct frame_layout){.pc = load(state, sp), .sp = plus(sp, WORD + extra)};
    for (int i = 0; i < KEPT_COUNT; i++) {
        struct frame_value value = state->registers[kept_in_code[i]];
        bool may_be_stale =
            value.loads &&
            (state->has_lost_stores ||
             (kept[i] != REGISTER_FP && is_saved_by_other_base(state, kept[i], value.base)));
        layout->kept[i] = follows_from_registers(value) && !may_be_stale ? value : unknown;
    }
    // Code that pushes an address and returns to it is jumping.
    return follows_from_registers(layout->sp) && follows_from_registers(layout->pc) &&
           layout->pc.loads;
}

bool symbolic_is_unchanged(const struct symbolic *state, int number)
{
    int64_t distance;
    return symbolic_distance(state->registers[number], symbolic_start().registers[number],
                             &distance) &&
           !distance;
}
