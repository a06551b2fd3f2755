#include "pmp/hang/gather/from_core.h"

#include "pmp/arch/libc_thread.h"
#include "pmp/hang/gather/call_wait.h"
#include "pmp/hang/gather/core_crash.h"
#include "pmp/hang/gather/core_waits.h"
#include "pmp/hang/gather/futex_use.h"
#include "pmp/hang/gather/refused_mutex.h"
#include "pmp/hang/gather/tasks.h"
#include "pmp/hang/variable_namer.h"
#include "pmp/proc/file_limit.h"
#include "pmp/record/unnamed_stacks.h"

struct gathering {
    struct core_reading reading;
    struct task_tools tools;
    thread_view_list views; // by row; only the ids and the task are set
};

static void add_process(struct core_reading *reading)
{
    struct snapshot *snapshot = reading->snapshot;
    const struct core_file *file = reading->core->file;
    snapshot->origin = (struct origin){.unix_ns = file->unix_ns,
                                       .host = snapshot_string(snapshot, file->host),
                                       .is_core = true,
                                       .core_size = file->size,
                                       .whole_core_size = file->whole_size};
    const struct core_notes *notes = &file->notes;
    struct snapshot_process *process = snapshot_add_process(snapshot, notes->pid, notes->name);
    process->is_target = true;
    process->thread_count = (long)notes->threads.len;
    process->initial_sp = reading->core->start.initial_sp;
    uint8_t random[PROGRAM_RANDOM_SIZE];
    if (target_read_all(&reading->core->target, reading->core->start.random_addr, random,
                        sizeof(random)))
        process->mark = hash_bytes(random, sizeof(random)) % PROCESS_MARKS + 1;
    // A core has room for only the start of a command line.
    size_t len = strlen(notes->command);
    bool is_cut = len >= sizeof(notes->command) - 2;
    while (len && notes->command[len - 1] == ' ')
        len--;
    CLEANUP(free_ptr)
    char *command = mem_printf("%.*s%s", (int)len, notes->command, is_cut ? "..." : "");
    process->command = snapshot_string(snapshot, command);
}

// gcore writes the ids of its own pid namespace, and locks hold those of the process's. libc keeps
// the latter; but a thread that was made without libc has its maker's record.
static void add_threads(struct core_reading *reading)
{
    const struct core_notes *notes = &reading->core->file->notes;
    struct snapshot *snapshot = reading->snapshot;
    struct snapshot_process *process = &snapshot->processes.data[0];
    bool has_own_id = false;
    vec_each(seen, &notes->threads) {
        struct snapshot_thread *thread = snapshot_add_thread(
            snapshot, notes->pid, seen->tid, seen->tid == notes->pid ? notes->name : "");
        thread->is_shown = thread->is_followed = true;
        libc_thread_of_pointer(target_code(&reading->core->target), seen->cpu.thread_pointer,
                               &thread->inner_tid);
        thread->inner_tid = thread->inner_tid ?: seen->tid;
        has_own_id |= thread->inner_tid == seen->tid;
    }
    reading->may_borrow_memory = !has_own_id && notes->threads.len == 1;
    process->is_nested = !has_own_id && !notes->is_by_kernel;
    vec_each(thread, &snapshot->threads) {
        if (!process->is_nested)
            thread->inner_tid = thread->tid;
        if (!int_map_get(&reading->tid_by_inner, thread->inner_tid))
            int_map_set(&reading->tid_by_inner, thread->inner_tid, thread->tid);
        if (thread->tid == process->pid)
            process->inner_pid = thread->inner_tid;
    }
}

static void rename_thread(void *context, pid_t inner_tid, const char *name)
{
    struct core_reading *reading = context;
    struct snapshot_thread *thread =
        snapshot_thread(reading->snapshot, (pid_t)int_map_get(&reading->tid_by_inner, inner_tid));
    if (thread)
        snapshot_rename_thread(thread, name);
}

static void note_task(void *view, const struct task_source *source, const struct task *task)
{
    (void)source;
    ((struct thread_view *)view)->task = task->id + 1;
}

// The frames outside all signal handlers; 0 if the stack shows no handler.
static stack_id add_interrupted(struct unnamed_stacks *stacks, struct stack stack)
{
    size_t first = stack.frames.len;
    while (first && !stack.frames.data[first - 1].leaves_signal)
        first--;
    if (!first || first == stack.frames.len)
        return 0;
    stack.frames.data += first;
    stack.frames.len -= first;
    return unnamed_stacks_add(stacks, &stack);
}

static void walk_threads(struct gathering *gathering)
{
    static const struct stack no_code = {.end = STACK_COMPLETE};
    struct core_reading *reading = &gathering->reading;
    struct program *program = &reading->program;
    const struct target *target = &reading->core->target;
    struct crash *crash = &reading->snapshot->crash;
    CLEANUP(unnamed_stacks_deinit)
    struct unnamed_stacks stacks = {.profile = reading->snapshot->profile};
    for (size_t row = 0; row < reading->snapshot->threads.len; row++) {
        struct snapshot_thread *thread = &reading->snapshot->threads.data[row];
        struct registers registers = reading->core->file->notes.threads.data[row].cpu.registers;
        struct walk_subject subject = {target, &program->space, &program->languages,
                                       thread->inner_tid};
        struct stack_memory memory;
        stack_memory_init_blocked(&memory, (struct stack_copy){0}, target);
        registers.has_bad_pc = crash->tid == thread->tid && crash->is_at_bad_pc;
        const struct stack *walked =
            unwinder_walk(gathering->tools.unwinder, subject, &registers, &memory);
        if (thread->state == STATE_UNKNOWN)
            walked = &no_code;
        thread->stack =
            walked->frames.len || walked == &no_code ? unnamed_stacks_add(&stacks, walked) : 0;
        if (crash->tid == thread->tid)
            crash->interrupted = add_interrupted(&stacks, *walked);

        struct thread_view view = {.pid = thread->pid, .tid = thread->tid};
        struct task_clue clue = walked->clue;
        clue.is_held = true;
        if (clue.record || clue.root_sp)
            program_identify_task(program, target, &gathering->tools, clue,
                                  (struct task_consumer){note_task, &view});
        vec_push(&gathering->views, view);
        if (thread->state == STATE_RUNNING)
            int_map_set(&gathering->tools.running_threads, subject.inner_tid, true);
    }
}

static void identify_waits(struct core_reading *reading, struct symbolizer *symbolizer)
{
    struct snapshot *snapshot = reading->snapshot;
    CLEANUP(variable_namer_deinit) struct variable_namer namer = {.symbolizer = symbolizer};
    vec_each(thread, &snapshot->threads) {
        struct wait *wait = &thread->wait;
        if (refused_mutex_shows_in_stack(&reading->core->target, snapshot->profile, thread)) {
            call_wait_set_refused(wait);
            continue;
        }
        if (wait->object != ON_FUTEX)
            continue;
        futex_use_identify(snapshot, thread);
        uint64_t offset;
        const struct object *object =
            address_space_locate(&reading->program.space, wait->futex.address, &offset);
        if (object)
            variable_namer_name(&namer, snapshot, wait, object_module_ref(object), offset);
    }
}

static void add_tasks(struct gathering *gathering, struct profile_namer namer, struct notes *notes)
{
    struct core_reading *reading = &gathering->reading;
    struct census *census = census_create();
    struct task_census hooks = census_hooks(census, false);
    hooks.begin(census, reading->core->file->notes.pid, true);
    if (!program_list_tasks(&reading->program, &reading->core->target, &gathering->tools,
                            hooks.consumer))
        notes_add(notes, "the list of tasks could not be read to its end");
    census_add(census, reading->snapshot, namer, &gathering->views);
    census_destroy(census);
}

static void find_languages(struct core_reading *reading, struct notes *notes)
{
    struct program *program = &reading->program;
    const struct target *target = &reading->core->target;
    languages_update(&program->languages, &program->space, target, notes);
    languages_open_tasks(&program->languages, &program->space, target, notes);
    languages_list_thread_names(&program->languages, target,
                                (struct thread_name_visitor){rename_thread, reading});
}

static void gathering_deinit(struct gathering *gathering)
{
    unwinder_destroy(gathering->tools.unwinder);
    int_map_deinit(&gathering->tools.running_threads);
    peek_deinit(&gathering->tools.memory);
    vec_deinit(&gathering->views);
    int_map_deinit(&gathering->reading.tid_by_inner);
    program_deinit(&gathering->reading.program);
}

struct snapshot *gather_from_core(const struct core_target *core, struct core_wishes wishes,
                                  struct notes *notes)
{
    struct snapshot *snapshot = snapshot_create();
    struct object_store *store = object_store_create(file_limit_raise() / 2, notes);
    struct debug_search search = {.debug_dirs = wishes.debug_dirs,
                                  .debug_dir_count = wishes.debug_dir_count};
    struct gathering gathering = {
        .reading = {snapshot, .core = core},
        .tools = {unwinder_create(search, wishes.max_depth), .max_depth = wishes.max_depth}};
    struct core_reading *reading = &gathering.reading;
    address_space_init(&reading->program.space, store, core->target.page_size);
    address_space_read_once(&reading->program.space, &core->target);
    add_process(reading);
    add_threads(reading);
    if (!wishes.is_native)
        find_languages(reading, notes);
    snapshot->crash = core_crash_read(reading);
    core_waits_read(reading);
    walk_threads(&gathering);

    struct symbolizer_config naming = {wishes.debug_dirs, wishes.debug_dir_count,
                                       symbol_source_in_store, .context = store};
    struct symbolizer *symbolizer = symbolizer_create(naming, notes);
    snapshot_name_frames(snapshot, profile_namer_of(symbolizer));
    identify_waits(reading, symbolizer);
    if (wishes.wants_tasks)
        add_tasks(&gathering, profile_namer_of(symbolizer), notes);
    symbolizer_destroy(symbolizer);
    gathering_deinit(&gathering);
    object_store_destroy(store);
    return snapshot;
}
