// Measures a frame by following its function from the start.
#include "pmp/arch/flow.h"
#include "pmp/arch/symbolic.h"

static bool is_move(struct instruction instruction, int destination, int source)
{
    return instruction.kind == INSTRUCTION_MOVE && instruction.destination == destination &&
           instruction.source == source;
}

// For a state that is the distance of the stack pointer below some fixed place.
static int32_t depth_after(int32_t state, struct instruction instruction)
{
    if (state < 0 || !instruction_writes(instruction, GENERAL_SP))
        return state;
    if (is_move(instruction, GENERAL_SP, GENERAL_SP))
        return flow_fixed(state - instruction.value);
    return instruction.writeback ? flow_fixed((int64_t)state - instruction.writeback)
                                 : FLOW_VARIABLE;
}

static int32_t fp_after(int32_t state, struct instruction instruction)
{
    if (is_move(instruction, GENERAL_FP, GENERAL_SP))
        return flow_fixed(instruction.value);
    if (state == FLOW_NOT_LINKED || instruction_writes(instruction, GENERAL_FP))
        return FLOW_NOT_LINKED;
    return is_move(instruction, GENERAL_SP, GENERAL_FP) ? flow_fixed(-instruction.value)
                                                        : depth_after(state, instruction);
}

static const struct flow_rule fp_rule = {FLOW_NOT_LINKED, fp_after}, depth_rule = {0, depth_after};

struct frame_size code_frame_size(struct bytes function, size_t offset)
{
    return flow_frame_size(flow_state_at(fp_rule, function, offset, true));
}

// The code around an address, from the start of the nearest prologue.
struct nearby {
    uint32_t words[3584];
    struct bytes code;
    size_t offset; // of the address
};

static bool saves_link(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_STORE && instruction.destination == GENERAL_SP &&
           (instruction.source == REGISTER_LINK || instruction.second == REGISTER_LINK);
}

// One that a prologue can have before it saves the link register.
static bool may_precede_save(struct instruction instruction)
{
    return instruction_runs_on(instruction) && instruction.kind != INSTRUCTION_PADDING;
}

// An address in the first instructions of a function lies before the save.
static size_t find_save(const uint32_t *words, size_t count, size_t here)
{
    for (size_t at = here; at < count && may_precede_save(instruction_of_word(words[at])); at++)
        if (saves_link(instruction_of_word(words[at])))
            return at;
    while (here-- > 0)
        if (saves_link(instruction_of_word(words[here])))
            return here;
    return count;
}

static bool find_prologue(struct code_reader reader, uint64_t addr, struct nearby *nearby)
{
    enum { PAGE = 4096, PAGES_BEFORE = 2, AFTER = 2048 };
    _Static_assert(sizeof(nearby->words) == (PAGES_BEFORE + 1) * PAGE + AFTER, "it holds them");
    // The code may begin less than that far back.
    for (int pages = PAGES_BEFORE; pages >= 0; pages--) {
        size_t before = addr % PAGE + (size_t)pages * PAGE;
        size_t size = reader.read(reader.context, addr - before, nearby->words, before + AFTER);
        size_t count = size / INSTRUCTION_SIZE, here = before / INSTRUCTION_SIZE;
        if (here >= count)
            continue;
        size_t start = find_save(nearby->words, count, here);
        if (start == count)
            return false;
        while (start > 0 && may_precede_save(instruction_of_word(nearby->words[start - 1])))
            start--;
        nearby->code =
            (struct bytes){(uint8_t *)&nearby->words[start], (count - start) * INSTRUCTION_SIZE};
        nearby->offset = (here - start) * INSTRUCTION_SIZE;
        return true;
    }
    return false;
}

struct frame_size code_frame_size_near(struct code_reader reader, uint64_t addr)
{
    struct nearby nearby;
    return flow_frame_size(find_prologue(reader, addr, &nearby)
                               ? flow_state_at(fp_rule, nearby.code, nearby.offset, false)
                               : FLOW_NOT_LINKED);
}

static struct instruction decode_at(const struct nearby *nearby, size_t offset)
{
    return instruction_decode(
        (struct bytes){nearby->code.data + offset, nearby->code.size - offset});
}

// The prologue may be that of the function before, if that ends in a call; but then the function
// in hand has none, and so makes no call itself.
static bool has_own_prologue(const struct nearby *nearby)
{
    bool follows_call = false;
    for (size_t at = 0; at < nearby->code.size; at += INSTRUCTION_SIZE) {
        struct instruction next = decode_at(nearby, at);
        bool calls = instruction_calls(next);
        if (at < nearby->offset) {
            follows_call |= calls;
            continue;
        }
        if (!follows_call || calls)
            return true;
        // A loop that goes back over a call.
        for (size_t back = at + INSTRUCTION_SIZE + next.value;
             (next.kind == INSTRUCTION_JUMP || next.kind == INSTRUCTION_BRANCH) && back < at;
             back += INSTRUCTION_SIZE)
            if (decode_at(nearby, back).kind == INSTRUCTION_CALL)
                return true;
        if (saves_link(next) || !(instruction_runs_on(next) || next.kind == INSTRUCTION_BRANCH))
            return false;
    }
    return false;
}

// The caller's value of a register, given where the caller's stack pointer is now.
static struct frame_value find_saved(const struct symbolic *state, int number,
                                     struct frame_value caller_sp)
{
    for (size_t i = 0; i < state->store_count; i++) {
        struct store store = state->stores[i];
        if (store.value.is_known && store.value.base == number && !store.value.loads &&
            store.addr.base == REGISTER_SP && !store.addr.loads)
            return (struct frame_value)FRAME_WORD_AT(caller_sp.base,
                                                     caller_sp.offsets[0] + store.addr.offsets[0]);
    }
    return (struct frame_value){0};
}

bool code_layout_by_prologue(struct code_reader reader, struct code_question question,
                             struct frame_layout *layout)
{
    static const int kept[] = KEPT_REGISTERS;
    struct nearby nearby;
    if (!find_prologue(reader, question.pc - question.after_call, &nearby) ||
        !has_own_prologue(&nearby))
        return false;
    struct symbolic state = symbolic_start();
    size_t at = 0;
    for (; at < nearby.offset && instruction_runs_on(decode_at(&nearby, at));
         at += INSTRUCTION_SIZE)
        symbolic_run(&state, decode_at(&nearby, at));

    int32_t depth = flow_state_at(depth_rule, nearby.code, nearby.offset, false);
    struct frame_value fp = state.registers[GENERAL_FP];
    *layout = (struct frame_layout){.sp = FRAME_SUM(REGISTER_SP, depth)};
    if (depth == FLOW_VARIABLE && fp.is_known && fp.base == REGISTER_SP && !fp.loads)
        layout->sp = (struct frame_value)FRAME_SUM(REGISTER_FP, -fp.offsets[0]);
    else if (depth < 0)
        return false;
    layout->pc = find_saved(&state, REGISTER_LINK, layout->sp);
    for (int i = 0; i < KEPT_COUNT; i++)
        layout->kept[i] = find_saved(&state, kept[i], layout->sp);
    if (layout->pc.is_known || at < nearby.offset)
        return layout->pc.is_known;
    // It has yet to save the link register.
    layout->pc = (struct frame_value)FRAME_SUM(REGISTER_LINK, 0);
    layout->kept[0] = fp;
    return !question.after_call;
}
