// Finds a frame's layout by following its code forwards to a return.
#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/arch/code.h"
#include "pmp/arch/x86_64/instruction.h"

enum { MAX_FRAME_SIZE = 1 << 28 };

// One way through the code. Slots are relative to the registers at the starting point.
struct path {
    uint64_t pc;
    bool sp_is_known;
    struct frame_layout layout; // `return_address` is where the stack pointer is now

    bool has_called;
    struct frame_slot at_call; // the highest stack pointer at any of them
    bool has_pushed_fp;        // on this path, so that slot does not hold it yet
    struct frame_slot pushed_fp;
};

typedef VEC(struct path) path_list;

struct search {
    struct code_reader reader;
    uint8_t window[256];
    uint64_t window_addr;
    size_t window_size;
    struct int_map visited;
    size_t budget;
    // A call may never return, and then what follows it is other code. So paths are tried in order
    // of the number of calls that they cross.
    path_list now, after_a_call;
};

static struct instruction decode_at(struct search *search, uint64_t pc)
{
    uint64_t into = pc - search->window_addr;
    if (into > search->window_size || search->window_size - into < MAX_INSTRUCTION_SIZE) {
        search->window_addr = pc;
        search->window_size =
            search->reader.read(search->reader.context, pc, search->window, sizeof(search->window));
        into = 0;
    }
    return instruction_decode((struct bytes){search->window + into, search->window_size - into});
}

static bool same_slot(struct frame_slot a, struct frame_slot b)
{
    return a.from_fp == b.from_fp && a.offset == b.offset;
}

static void move_sp(struct path *path, int64_t amount)
{
    int64_t offset = path->layout.return_address.offset + amount;
    path->sp_is_known &= offset > -MAX_FRAME_SIZE && offset < MAX_FRAME_SIZE;
    path->layout.return_address.offset = path->sp_is_known ? (int32_t)offset : 0;
}

static void set_sp_from_fp(struct path *path, int64_t amount)
{
    path->sp_is_known = path->layout.caller_fp == CALLER_FP_UNCHANGED;
    path->layout.return_address = (struct frame_slot){true, 0};
    move_sp(path, amount);
}

static void load_fp(struct path *path, int64_t amount)
{
    struct path at = *path;
    move_sp(&at, amount);
    path->layout.saved_fp = at.layout.return_address;
    bool restores = path->has_pushed_fp && same_slot(path->pushed_fp, path->layout.saved_fp);
    path->layout.caller_fp = !at.sp_is_known ? CALLER_FP_LOST
                             : restores      ? CALLER_FP_UNCHANGED
                                             : CALLER_FP_SAVED;
}

// Running on from a call that never returns into the next function finds that function's return
// address exactly where the stack pointer was at the call.
static bool is_plausible(const struct path *path)
{
    struct frame_slot slot = path->layout.return_address;
    return path->sp_is_known && slot.offset >= 0 &&
           (!path->has_called || slot.from_fp != path->at_call.from_fp ||
            slot.offset > path->at_call.offset);
}

// At "mov %rsp, %rbp" in a prologue, the return address lies just above the pushed rbp.
static bool ends_prologue(struct search *search, struct path *path, struct instruction instruction)
{
    enum { PUSH_RBP = 0x55 };
    uint8_t before = 0;
    search->reader.read(search->reader.context, path->pc - instruction.size - 1, &before, 1);
    bool pushed = path->has_pushed_fp ? same_slot(path->pushed_fp, path->layout.return_address)
                                      : before == PUSH_RBP;
    if (!pushed || instruction.value || path->has_called)
        return false;
    move_sp(path, 8);
    return true;
}

enum step { STEP_ON, STEP_DEAD_END, STEP_RETURNS };

static enum step take_step(struct search *search, struct path *path)
{
    struct instruction instruction = decode_at(search, path->pc);
    path->pc += instruction.size;
    switch (instruction.kind) {
    case INSTRUCTION_OTHER:
    case INSTRUCTION_PADDING:
        break;
    case INSTRUCTION_ADJUST_SP:
        move_sp(path, instruction.value);
        break;
    case INSTRUCTION_PUSH_FP:
        move_sp(path, -8);
        path->has_pushed_fp = path->layout.caller_fp == CALLER_FP_UNCHANGED;
        path->pushed_fp = path->layout.return_address;
        break;
    case INSTRUCTION_LEAVE:
    case INSTRUCTION_POP_FP:
        if (instruction.kind == INSTRUCTION_LEAVE)
            set_sp_from_fp(path, 0);
        load_fp(path, 0);
        move_sp(path, 8);
        break;
    case INSTRUCTION_LOAD_FP:
        load_fp(path, instruction.value);
        break;
    case INSTRUCTION_SP_FROM_FP:
        set_sp_from_fp(path, instruction.value);
        break;
    case INSTRUCTION_FP_FROM_SP:
        if (ends_prologue(search, path, instruction))
            return STEP_RETURNS;
        path->layout.caller_fp = CALLER_FP_LOST;
        break;
    case INSTRUCTION_CLOBBER_FP:
        path->layout.caller_fp = CALLER_FP_LOST;
        break;
    case INSTRUCTION_CLOBBER_SP:
        path->sp_is_known = false;
        break;
    case INSTRUCTION_CALL:
    case INSTRUCTION_CALL_INDIRECT:
        if (!path->has_called || path->at_call.offset < path->layout.return_address.offset)
            path->at_call = path->layout.return_address;
        path->has_called = true;
        vec_push(&search->after_a_call, *path);
        return STEP_DEAD_END;
    case INSTRUCTION_BRANCH:
        vec_push(&search->now, *path);
        path->pc += instruction.value;
        break;
    case INSTRUCTION_JUMP:
        path->pc += instruction.value;
        break;
    case INSTRUCTION_RETURN:
    case INSTRUCTION_JUMP_VIA_SLOT:
        return STEP_RETURNS;
    case INSTRUCTION_JUMP_INDIRECT:
    case INSTRUCTION_TRAP:
    case INSTRUCTION_INVALID:
        return STEP_DEAD_END;
    }
    return STEP_ON;
}

static bool follow(struct search *search, struct path *path)
{
    enum step step = STEP_ON;
    for (; step == STEP_ON && search->budget && !int_map_get(&search->visited, path->pc);
         search->budget--) {
        int_map_set(&search->visited, path->pc, 1);
        step = take_step(search, path);
    }
    return step == STEP_RETURNS && is_plausible(path);
}

bool code_follow_to_return(struct code_reader reader, uint64_t pc, bool after_call, size_t budget,
                           struct frame_layout *layout)
{
    struct search search = {.reader = reader, .budget = budget};
    vec_push(&search.now, (struct path){.pc = pc, .sp_is_known = true, .has_called = after_call});
    bool found = false;
    while (!found && search.now.len) {
        struct path path = search.now.data[--search.now.len];
        found = follow(&search, &path);
        *layout = path.layout;
        if (!search.now.len) {
            path_list empty = search.now;
            search.now = search.after_a_call;
            search.after_a_call = empty;
        }
    }
    vec_deinit(&search.now);
    vec_deinit(&search.after_a_call);
    int_map_deinit(&search.visited);
    return found;
}
