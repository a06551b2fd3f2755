// Follows the function that a call leads to, to see whether it can be the one that is running.
#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/arch/code.h"
#include "pmp/arch/instruction.h"

uint64_t code_callee(struct code_reader reader, uint64_t return_addr)
{
    uint8_t code[DIRECT_CALL_SIZE];
    size_t size = reader.read(reader.context, return_addr - sizeof(code), code, sizeof(code));
    struct instruction call = instruction_decode((struct bytes){code, size});
    return call.kind == INSTRUCTION_CALL && call.size == sizeof(code) ? return_addr + call.value
                                                                      : 0;
}

// What lies on the ways from an address to the returns of its frame.
struct reach {
    bool has_goal, has_return;
    bool is_partial; // some of them could not be followed
};

static struct reach explore(struct code_reader reader, uint64_t from, uint64_t goal,
                            uint64_t avoided)
{
    enum { BUDGET = 2000 };
    struct code_window window = {.reader = reader};
    CLEANUP(int_map_deinit) struct int_map visited = {0};
    CLEANUP(vec_deinit) VEC(uint64_t) pending = {0};
    vec_push(&pending, from);
    struct reach reach = {0};
    while (pending.len && !reach.has_goal && visited.count <= BUDGET) {
        uint64_t at = pending.data[--pending.len];
        reach.has_goal = at == goal;
        if (at == avoided || int_map_get(&visited, at))
            continue;
        int_map_set(&visited, at, 1);
        struct instruction next = instruction_decode(code_window_at(&window, at));
        at += next.size;
        switch (next.kind) {
        case INSTRUCTION_INVALID:
        case INSTRUCTION_JUMP_INDIRECT:
        case INSTRUCTION_JUMP_VIA_SLOT:
            reach.is_partial = true;
            break;
        case INSTRUCTION_RETURN:
            reach.has_return = true;
            break;
        case INSTRUCTION_TRAP:
            break;
        case INSTRUCTION_JUMP:
            vec_push(&pending, at + next.value);
            break;
        case INSTRUCTION_BRANCH:
            vec_push(&pending, at + next.value);
            vec_push(&pending, at);
            break;
        default:
            vec_push(&pending, at);
        }
    }
    reach.is_partial |= pending.len > 0;
    return reach;
}

enum code_reach code_call_reach(struct code_reader reader, uint64_t return_addr, uint64_t pc)
{
    struct reach reach = explore(reader, code_callee(reader, return_addr), pc, 0);
    // A retpoline looks like an endless loop, and leads anywhere.
    return reach.has_goal                          ? REACH_SURELY
           : reach.is_partial || !reach.has_return ? REACH_PERHAPS
                                                   : REACH_NEVER;
}

bool code_flows_to(struct code_reader reader, uint64_t from, uint64_t to, uint64_t avoided)
{
    return explore(reader, from, to, avoided).has_goal;
}
