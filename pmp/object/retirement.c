#include "pmp/object/retirement.h"

#include "collapse/base/hash.h"

unsigned pins_stakes(struct pins pins, uint64_t own_mount)
{
    bool has_other_mount = pins.mount && pins.mount != own_mount && pins.mount != pins.root_mount;
    unsigned stakes = (pins.is_deleted || has_other_mount ? STAKE_MAPPING : 0) |
                      (pins.root_mount != own_mount ? STAKE_ROOT : 0);
    return stakes || pins.is_single_use ? stakes | STAKE_PROGRAM : 0;
}

static bool is_harmless(struct pins pins, const struct int_map *busy_mounts)
{
    return !pins.is_deleted && !pins.is_single_use && int_map_get(busy_mounts, pins.mount) &&
           int_map_get(busy_mounts, pins.root_mount);
}

static int compare_latest_first(const void *a, const void *b)
{
    return COMPARE((*(struct retirement_case *const *)b)->last_use,
                   (*(struct retirement_case *const *)a)->last_use);
}

void retirement_decide(retirement_cases *cases, uint64_t own_mount, size_t most_spare)
{
    CLEANUP(int_map_deinit) struct int_map busy_mounts = {0};
    int_map_set(&busy_mounts, 0, true);
    int_map_set(&busy_mounts, own_mount, true);
    vec_each(it, cases) {
        if (it->is_mapped) {
            int_map_set(&busy_mounts, it->pins.mount, true);
            int_map_set(&busy_mounts, it->pins.root_mount, true);
        }
    }
    CLEANUP(vec_deinit) VEC(struct retirement_case *) spare = {0};
    vec_each(it, cases) {
        it->retires = !it->is_mapped && !is_harmless(it->pins, &busy_mounts);
        if (!it->is_mapped && !it->retires)
            vec_push(&spare, it);
    }
    if (spare.len <= most_spare)
        return;
    vec_sort(&spare, compare_latest_first);
    for (size_t i = most_spare; i < spare.len; i++)
        spare.data[i]->retires = true;
}
