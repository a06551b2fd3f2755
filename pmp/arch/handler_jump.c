// libgcc ends a throw by overwriting its own saved registers and return address with those of the
// frame that handles it. It does that in one call, makes a second for debuggers, on arm64 perhaps
// a third for the matrix unit, and then jumps.
#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/arch/code.h"
#include "pmp/arch/instruction.h"

struct path {
    uint64_t pc;
    int calls;
};

bool code_only_jumps_to_handler(struct code_reader reader, uint64_t pc)
{
    enum { BUDGET = 200, MOST_CALLS = HAS_LINK_REGISTER ? 2 : 1 };
    struct code_window window = {.reader = reader};
    CLEANUP(int_map_deinit) struct int_map visited = {0};
    CLEANUP(vec_deinit) VEC(struct path) paths = {0};
    vec_push(&paths, (struct path){pc, 0});
    bool jumps = false;
    while (paths.len) {
        struct path path = paths.data[--paths.len];
        if (int_map_get(&visited, path.pc))
            continue;
        int_map_set(&visited, path.pc, 1);
        struct instruction next = instruction_decode(code_window_at(&window, path.pc));
        if (code_enters_handler(&window, path.pc)) {
            jumps = true;
            continue;
        }
        path.pc += next.size;
        path.calls += next.kind == INSTRUCTION_CALL;
        bool has_target = next.kind == INSTRUCTION_JUMP || next.kind == INSTRUCTION_BRANCH;
        if (path.calls > MOST_CALLS || visited.count > BUDGET ||
            !(instruction_runs_on(next) || has_target || next.kind == INSTRUCTION_CALL))
            return false;
        if (has_target)
            vec_push(&paths, (struct path){path.pc + next.value, path.calls});
        if (next.kind != INSTRUCTION_JUMP)
            vec_push(&paths, path);
    }
    return jumps;
}
