#include "pmp/arch/symbolic.h"

enum { MAX_FRAME_SIZE = 1 << 28 };

static const struct frame_value unknown = {0};

struct frame_value symbolic_plus(struct frame_value value, int64_t amount)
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

void symbolic_store(struct symbolic *state, struct frame_value addr, struct frame_value value)
{
    size_t index = find_store(state, addr);
    state->has_lost_stores |= addr.is_known && index == MOST_STORES;
    if (!addr.is_known || index == MOST_STORES)
        return;
    state->stores[index] = (struct store){addr, value};
    state->store_count += index == state->store_count;
}

struct frame_value symbolic_load(const struct symbolic *state, struct frame_value addr)
{
    size_t index = find_store(state, addr);
    if (index < state->store_count)
        return state->stores[index].value;
    if (!addr.is_known || addr.loads == MOST_LOADS)
        return unknown;
    addr.loads++;
    return addr;
}

struct frame_value symbolic_get(const struct symbolic *state, int number)
{
    return number == NO_REGISTER ? unknown : state->registers[number];
}

void symbolic_set(struct symbolic *state, int number, struct frame_value value)
{
    // What is pushed after an alloca or a realignment can still be followed until it is popped.
    if (number == GENERAL_SP && !value.is_known &&
        REGISTER_COUNT + state->opaque_count < UINT8_MAX - 1)
        value = (struct frame_value){true, REGISTER_COUNT + state->opaque_count++, 0, {0}};
    if (number != NO_REGISTER)
        state->registers[number] = value;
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

bool symbolic_is_usable(struct frame_value value)
{
    return value.is_known && value.base < REGISTER_COUNT;
}

struct frame_value symbolic_kept(const struct symbolic *state, int number, int dwarf_number)
{
    struct frame_value value = state->registers[number];
    bool may_be_stale =
        value.loads &&
        (state->has_lost_stores ||
         (number != GENERAL_FP && is_saved_by_other_base(state, dwarf_number, value.base)));
    return symbolic_is_usable(value) && !may_be_stale ? value : unknown;
}

bool symbolic_keeps_fp(const struct symbolic *state)
{
    struct frame_value fp = state->registers[GENERAL_FP];
    return fp.is_known && fp.base == REGISTER_FP && !fp.loads && !fp.offsets[0];
}
