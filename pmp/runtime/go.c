#include "pmp/arch/go.h"
#include "pmp/runtime/go/goroutines.h"
#include "pmp/runtime/go/reader.h"
#include "pmp/runtime/go/table.h"
#include "pmp/runtime/rows.h"

static void *open_table(const struct elf_file *file)
{
    return go_table_create(file);
}

static void close_table(void *table)
{
    go_table_destroy(table);
}

static struct resolution resolve(void *table, uint64_t elf_vaddr)
{
    return go_table_resolve(table, elf_vaddr);
}

// Go's own table is in every binary, and marks where stacks start and switch.
static struct runtime_step step_at(const void *table, uint64_t elf_vaddr)
{
    struct go_frame frame;
    if (!go_table_frame(table, elf_vaddr, &frame))
        return (struct runtime_step){.kind = STEP_UNKNOWN};
    // mcall starts the scheduler on the thread's own stack, and never returns.
    if (frame.is_top_frame || strcmp(frame.name, "runtime.mcall") == 0)
        return (struct runtime_step){.kind = STEP_NONE_AT_ROOT};
    struct runtime_step step = {STEP_BY_LAYOUT, .switches_stack = frame.writes_sp};
    if (!go_function_layout(frame.name, frame.sp_delta, frame.writes_sp, &step.layout))
        step.kind = STEP_NONE_DEAD_END;
    return step;
}

static const struct function_table_reader table_reader = {
    .open = open_table,
    .close = close_table,
    .step_at = step_at,
    .resolve = resolve,
    .section = ".gopclntab",
    .trouble = "its Go function table is damaged, or older than Go 1.16",
};

const struct runtime go_runtime = {
    .name = "Go",
    .frames_module = "[go]",
    .plumbing.functions =
        PATTERNS("runtime.*", "runtime/internal/*", "internal/runtime/*", "internal/poll.*",
                 "internal/sync.*", "sync.*", "syscall.*", "time.Sleep", "os.(\\*File).*",
                 "net.(\\*conn).*", "net.(\\*netFD).*", "bufio.*", "golang.org/x/sys/unix.*"),
    .waits.signs = FUTEX_SIGNS({"runtime.lock2", USE_LOCK, LAYER_INNER}),
    .waits.own_futex_functions = PATTERNS("runtime.*"),
    .waits.scheduler_functions = PATTERNS("runtime.futex*"),
    .waits.hidden_tasks_note =
        "A blocked goroutine shows in no thread; Go's own goroutine profile lists those.",
    .waits.housekeeping_functions =
        PATTERNS("runtime.schedule", "runtime.stopm", "runtime.mcall", "runtime.sysmon",
                 "runtime.templateThread", "runtime.gcBgMarkWorker"),
    .function_table = &table_reader,
    .frames = &go_frame_reader,
    .tasks = &go_task_reader,
    .frame_files = PATTERNS("*.go"),
};
