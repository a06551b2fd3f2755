// Follows the function that a call leads to, to see whether it can be the one that is running.
#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/arch/code.h"
#include "pmp/arch/x86_64/instruction.h"

// 0 unless the call is a direct one.
static uint64_t find_callee(struct code_reader reader, uint64_t return_addr)
{
    uint8_t code[5];
    size_t size = reader.read(reader.context, return_addr - sizeof(code), code, sizeof(code));
    struct instruction call = instruction_decode((struct bytes){code, size});
    return call.kind == INSTRUCTION_CALL && call.size == sizeof(code) ? return_addr + call.value
                                                                      : 0;
}

bool code_call_may_reach(struct code_reader reader, uint64_t return_addr, uint64_t pc)
{
    enum { BUDGET = 2000 };
    struct code_window window = {.reader = reader};
    CLEANUP(int_map_deinit) struct int_map visited = {0};
    CLEANUP(vec_deinit) VEC(uint64_t) pending = {0};
    vec_push(&pending, find_callee(reader, return_addr));
    bool returns = false;
    while (pending.len) {
        uint64_t at = pending.data[--pending.len];
        if (!at || at == pc || visited.count > BUDGET)
            return true;
        if (int_map_get(&visited, at))
            continue;
        int_map_set(&visited, at, 1);
        struct instruction next = instruction_decode(code_window_at(&window, at));
        at += next.size;
        switch (next.kind) {
        case INSTRUCTION_INVALID:
        case INSTRUCTION_JUMP_INDIRECT:
        case INSTRUCTION_JUMP_VIA_SLOT:
            return true;
        case INSTRUCTION_RETURN:
            returns = true;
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
    // A retpoline looks like an endless loop, and leads anywhere.
    return !returns;
}
