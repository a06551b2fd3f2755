#include "pmp/unwind/jit_layout.h"

#include "pmp/proc/memory.h"

// Only the nearest code is trusted: generated code keeps few conventions.
enum { BUDGET_AT_RETURN = 2, BUDGET_AT_LEAF = 12, MOST_REMEMBERED = 1 << 16 };

void jit_layouts_deinit(struct jit_layouts *layouts)
{
    int_map_deinit(&layouts->linked);
}

static size_t read_target(void *tid, uint64_t addr, void *buffer, size_t size)
{
    return memory_read(*(pid_t *)tid, addr, buffer, size);
}

bool jit_address_is_planted(const struct address_space *space, uint64_t pc)
{
    pid_t tid = space->tid;
    return !code_follows_call((struct code_reader){read_target, &tid}, pc);
}

bool jit_layouts_find(struct jit_layouts *layouts, const struct address_space *space, uint64_t pc,
                      bool is_return, struct frame_layout *layout)
{
    if (is_return && int_map_get(&layouts->linked, pc) == (uint64_t)space->pid)
        return false;
    pid_t tid = space->tid;
    if (code_follow_to_return((struct code_reader){read_target, &tid}, pc, is_return,
                              is_return ? BUDGET_AT_RETURN : BUDGET_AT_LEAF, layout))
        return true;
    if (layouts->linked.count > MOST_REMEMBERED)
        int_map_deinit(&layouts->linked);
    if (is_return)
        int_map_set(&layouts->linked, pc, space->pid);
    return false;
}
