#include "pmp/unwind/generated_code.h"

// Only the nearest code is trusted: generated code keeps few conventions.
enum { BUDGET_AT_RETURN = 2, BUDGET_AT_LEAF = 12, MOST_REMEMBERED = 1 << 16 };

void generated_code_deinit(struct generated_code *code)
{
    int_map_deinit(&code->linked);
}

bool generated_code_layout(struct generated_code *code, const struct target *target,
                           uint32_t jit_handle, uint64_t pc, bool is_return,
                           struct frame_layout *layout)
{
    if (is_return && int_map_get(&code->linked, pc) == jit_handle)
        return false;
    if (code_follow_to_return(target_code(target), pc, is_return,
                              is_return ? BUDGET_AT_RETURN : BUDGET_AT_LEAF, layout))
        return true;
    if (code->linked.count > MOST_REMEMBERED)
        int_map_deinit(&code->linked);
    if (is_return)
        int_map_set(&code->linked, pc, jit_handle);
    return false;
}
