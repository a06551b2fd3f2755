// Reads the bytes as a core, with the program that the seeds have left at its recorded path.
#include "pmp/core/advice.h"
#include "pmp/hang/gather/from_core.h"
#include "tests/fuzz/use_snapshot.h"

static void read_each_mapping(const struct core_target *core)
{
    uint8_t bytes[64];
    vec_each(row, &core->maps.rows) {
        target_read(&core->target, row->start, bytes, sizeof(bytes));
        target_read(&core->target, row->end - sizeof(bytes) / 2, bytes, sizeof(bytes));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(input_destroy_at_exit) struct input *input = as_input(data, size);
    CLEANUP(core_target_close_at_exit) struct core_target *core = NULL;
    if (core_file_owns_head(input_head(input)))
        error_destroy(core_target_open(input, "-", (struct core_search){0}, NULL, &core));
    if (!core)
        return 0;
    read_each_mapping(core);
    // Naming frames starts processes, which takes as long as many runs.
    if (hash_bytes(data, size) % 8)
        return 0;
    struct core_wishes wishes = {.max_depth = 64, .wants_tasks = true};
    CLEANUP(snapshot_destroy_at_exit)
    struct snapshot *snapshot = gather_from_core(core, wishes, NULL);
    core_advise(&core->modules, snapshot->profile, NULL);
    use_snapshot(snapshot);
    return 0;
}
