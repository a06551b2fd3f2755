#include "pmp/runtime/go/goroutines.h"

#include "pmp/arch/go.h"
#include "pmp/runtime/go/program.h"
#include "pmp/runtime/go/reasons.h"
#include "pmp/runtime/parked.h"

#include <sys/param.h>

enum { WORD = 8, MOST_GOROUTINES = 1 << 24 };

enum status {
    STATUS_RUNNABLE = 1,
    STATUS_RUNNING = 2,
    STATUS_IN_CALL = 3,
    STATUS_WAITING = 4,
    STATUS_MOVING = 8,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_SCANNED = 0x1000, // a bit that the collector adds
};

struct goroutines {
    struct go_program *program;
    struct go_table *table;
    uint64_t bias;
    uint64_t slice; // the variable
    size_t record_size;
    struct go_reason reasons[MOST_GO_REASONS];
    struct int_map step_by_pc, name_by_start;
    struct parked_reader parked;
    VEC(uint64_t) places;
    struct peek *memory;
    struct task_visitor visitor;
};

// A record's saved registers end with its own address.
static bool is_goroutine(const struct go_threads *fields, struct peek *memory, uint64_t addr)
{
    return addr && peek_word(memory, addr + fields->at[GO_G_SAVED] + 2 * WORD) == addr;
}

static uint64_t find_slice(const struct goroutines *all, const struct runtime_module *module,
                           struct peek *memory)
{
    uint64_t variables[MOST_GO_LISTS];
    size_t count = go_program_variables(module, all->table, "runtime.allgadd", variables);
    for (size_t i = 0; i < count; i++) {
        // The function loads the length and the capacity too.
        for (uint64_t addr = variables[i] - 2 * WORD; addr <= variables[i]; addr += WORD) {
            uint64_t len = peek_word(memory, addr + WORD),
                     room = peek_word(memory, addr + 2 * WORD);
            if (len && len <= room && room <= 2 * MOST_GOROUTINES &&
                is_goroutine(&all->program->threads, memory,
                             peek_word(memory, peek_word(memory, addr))))
                return addr;
        }
    }
    return 0;
}

static void close_goroutines(void *state)
{
    struct goroutines *all = state;
    go_table_destroy(all->table);
    int_map_deinit(&all->step_by_pc);
    int_map_deinit(&all->name_by_start);
    parked_reader_deinit(&all->parked);
    vec_deinit(&all->places);
    free(all);
}

static void *open_goroutines(void *frames, const struct runtime_module *module, struct peek *memory,
                             struct text *trouble)
{
    struct goroutines *all = mem_zeroed(1, sizeof(*all));
    all->program = frames;
    all->table = go_table_create(module->exports.file);
    all->bias = module->bias;
    const struct go_threads *fields = &all->program->threads;
    all->slice = all->table && go_tasks_are_known(fields) ? find_slice(all, module, memory) : 0;
    if (!all->slice) {
        if (module->has_had_time)
            text_printf(trouble, "their list was not found");
        close_goroutines(all);
        return NULL;
    }
    for (enum go_field field = 0; field < GO_FIELD_COUNT; field++)
        if (GO_FIELDS_OF_G >> field & 1)
            all->record_size =
                MAX(all->record_size,
                    fields->at[field] + (field == GO_G_SAVED ? GO_SAVED_WORDS : 2) * WORD);
    go_reasons_read(module, memory, all->reasons);
    return all;
}

static uint64_t get(const struct goroutines *all, const uint8_t *record, enum go_field field)
{
    return record_word(record, all->program->threads.at[field]);
}

// Of a field that has two words.
static uint64_t get_second(const struct goroutines *all, const uint8_t *record, enum go_field field)
{
    return get(all, record + WORD, field);
}

static enum status status_of(const struct goroutines *all, const uint8_t *record)
{
    return (uint32_t)get(all, record, GO_G_STATUS) & ~STATUS_SCANNED;
}

static void locate(void *state, struct parked_task *task)
{
    const struct goroutines *all = state;
    const uint8_t *record = task->record;
    uint64_t sp = get(all, record, GO_G_CALL_SP) ?: get(all, record, GO_G_SAVED);
    uint64_t low = get(all, record, GO_G_STACK), high = get_second(all, record, GO_G_STACK);
    switch (status_of(all, record)) {
    case STATUS_RUNNABLE:
    case STATUS_IN_CALL:
    case STATUS_WAITING:
    case STATUS_PREEMPTED:
    case STATUS_LEAKED:
        // It counts as waiting a little before it has saved its place, if it helps the collector.
        task->state = low <= sp && sp < high ? PARKED_STILL : PARKED_RUNS;
        task->stack = (struct address_range){sp, task->state == PARKED_STILL ? high - sp : 0};
        break;
    case STATUS_RUNNING:
    case STATUS_MOVING:
        task->state = PARKED_RUNS;
        break;
    default:
        break;
    }
}

// The count of its turns moves whenever it stops running.
static bool has_run(void *state, const uint8_t *before, const uint8_t *after)
{
    const struct goroutines *all = state;
    static const enum go_field fields[] = {GO_G_ID, GO_G_STACK, GO_G_SAVED, GO_G_CALL_SP};
    bool has_changed =
        status_of(all, before) != status_of(all, after) ||
        (uint8_t)get(all, before, GO_G_TURNS) != (uint8_t)get(all, after, GO_G_TURNS);
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        has_changed |= get(all, before, fields[i]) != get(all, after, fields[i]);
    return has_changed;
}

// A frame's size, above these flags.
enum { STEP_IS_KNOWN = 1, STEP_IS_ROOT = 2, STEP_WAS_INJECTED = 4, STEP_FLAG_BITS = 3 };

static uint64_t step_at(struct goroutines *all, uint64_t pc)
{
    uint64_t step = int_map_get(&all->step_by_pc, pc);
    struct go_frame frame;
    if (step || !go_table_frame(all->table, pc - all->bias, &frame))
        return step;
    const struct go_known_function *known = all->program->functions;
    bool was_injected = address_range_has(known[GO_PREEMPT].code, pc) ||
                        address_range_has(known[GO_FAULT].code, pc);
    step = (uint64_t)frame.sp_delta << STEP_FLAG_BITS | STEP_IS_KNOWN |
           frame.is_top_frame * STEP_IS_ROOT | was_injected * STEP_WAS_INJECTED;
    int_map_set(&all->step_by_pc, pc, step);
    return step;
}

static enum task_stack walk(struct goroutines *all, const struct parked_task *parked)
{
    enum { ABOVE_ROOT = 8 * WORD };
    const uint8_t *record = parked->record;
    uint64_t pc = get(all, record, GO_G_CALL_SP) ? get(all, record, GO_G_CALL_PC)
                                                 : get_second(all, record, GO_G_SAVED);
    bool is_return = pc != get(all, record, GO_G_START);
    uint64_t link = go_saved_link(record + all->program->threads.at[GO_G_SAVED]);
    for (uint64_t at = 0, step; (step = step_at(all, pc - is_return));) {
        if (all->places.len == all->visitor.max_depth)
            return TASK_STACK_TOO_DEEP;
        vec_push(&all->places, pc - is_return);
        if (step & STEP_IS_ROOT)
            return parked->stack.size - at <= ABOVE_ROOT ? TASK_STACK_WHOLE : TASK_STACK_DEAD_END;
        struct go_frame_shape shape = go_frame_shape(step >> STEP_FLAG_BITS);
        uint32_t injected = step & STEP_WAS_INJECTED ? go_injected_size : 0;
        uint64_t return_at = at + shape.return_at;
        at += shape.caller_at + injected;
        if (at > parked->copy.size)
            return at <= parked->stack.size ? TASK_STACK_TOO_DEEP : TASK_STACK_DEAD_END;
        pc = shape.has_link ? link : record_word(parked->copy.data, return_at);
        link = injected ? record_word(parked->copy.data, at - injected) : 0;
        is_return = !(step & STEP_WAS_INJECTED);
    }
    return TASK_STACK_DEAD_END;
}

// `go f(x)` starts a function that the compiler has made, which calls f.
static const char *name_of(struct goroutines *all, uint64_t start)
{
    const char *name = (const char *)int_map_get(&all->name_by_start, start);
    struct go_frame frame;
    if (name || !go_table_frame(all->table, go_table_unwrap(all->table, start - all->bias), &frame))
        return name ?: "goroutine";
    name = strcmp(frame.name, "runtime.main") == 0 ? "main.main" : frame.name;
    int_map_set(&all->name_by_start, start, (uintptr_t)name);
    return name;
}

static struct task task_of(struct goroutines *all, const uint8_t *record)
{
    const char *name = name_of(all, get(all, record, GO_G_START));
    uint64_t creator = get(all, record, GO_G_CREATOR), id = get(all, record, GO_G_ID);
    return (struct task){id, name, text_starts_with(name, "runtime."), .mailbox = -1,
                         .creator = creator && id != 1 ? creator - 1 : 0};
}

static void set_state(const struct goroutines *all, const uint8_t *record, struct task *task)
{
    enum status status = status_of(all, record);
    size_t number = (uint8_t)get(all, record, GO_G_REASON);
    const struct go_reason *reason = &all->reasons[number < MOST_GO_REASONS ? number : 0];
    bool has_thread = get(all, record, GO_G_THREAD);
    task->state = STATE_RUNNING;
    if (status == STATUS_RUNNABLE || status == STATUS_PREEMPTED) {
        task->part = PART_QUEUED;
        task->reason = status == STATUS_RUNNABLE ? "runnable" : "preempted";
    } else if (status == STATUS_IN_CALL) {
        task->state = STATE_SLEEPING;
        task->reason = "syscall";
        task->wait = TASK_WAIT_REST;
        task->aim = "in a system call or in C";
        uint64_t thread = get(all, record, GO_G_THREAD);
        task->calling_tid = peek_int32(all->memory, thread + all->program->threads.at[GO_M_ID]);
    } else if (status == STATUS_WAITING || status == STATUS_LEAKED) {
        // One that works for the collector keeps its thread.
        task->state = has_thread && !reason->aim ? STATE_RUNNING : STATE_SLEEPING;
        task->reason = reason->word;
        task->wait = task->state == STATE_RUNNING ? TASK_WAIT_NONE
                     : status == STATUS_LEAKED    ? TASK_WAIT_FOREVER
                                                  : reason->wait;
        task->aim = reason->aim;
    } else {
        task->reason = "running";
    }
}

// To 1.19 a mutex and a wait group have one word for their wait, so only the stack tells.
static void refine_wait(const struct goroutines *all, struct task *task)
{
    enum { MOST_INNER = 4 };
    struct go_frame frame;
    for (size_t i = 0; i < MIN(task->depth, MOST_INNER) && !strcmp(task->reason, "semacquire");
         i++) {
        if (!go_table_frame(all->table, task->places[i] - all->bias, &frame))
            return;
        if (strcmp(frame.name, "sync.runtime_SemacquireMutex") == 0) {
            task->wait = TASK_WAIT_LOCK;
            task->aim = "to lock a mutex";
        } else if (strcmp(frame.name, "sync.runtime_Semacquire") == 0) {
            task->aim = "for a wait group";
        }
    }
}

static void visit(void *state, const struct parked_task *parked)
{
    struct goroutines *all = state;
    struct task task = task_of(all, parked->record);
    set_state(all, parked->record, &task);
    all->places.len = 0;
    task.stack = parked->state == PARKED_STILL  ? walk(all, parked)
                 : parked->state == PARKED_RUNS ? TASK_STACK_ON_THREAD
                                                : TASK_STACK_TORN;
    task.places = all->places.data;
    task.depth = all->places.len;
    refine_wait(all, &task);
    task.stack_key = task_stack_key(&task, 0);
    all->visitor.visit(all->visitor.context, &task);
}

// The runtime never frees a record, and only ever adds to the slice.
static bool list(void *state, struct peek *memory, struct task_visitor visitor)
{
    struct goroutines *all = state;
    uint64_t array = peek_word(memory, all->slice), count = peek_word(memory, all->slice + WORD);
    if (memory->failed || count > MOST_GOROUTINES)
        return false;
    CLEANUP(free_ptr) uint64_t *addrs = mem_resize(NULL, count + 1, WORD);
    if (!target_read_all(memory->target, array, addrs, count * WORD))
        return false;
    // It stores the length of a longer slice a moment before that slice's last element.
    count -= count && !is_goroutine(&all->program->threads, memory, addrs[count - 1]);
    all->memory = memory;
    all->visitor = visitor;
    parked_read(&all->parked, memory->target, addrs, count,
                &(struct parked_form){all->record_size, locate, has_run, visit, all});
    return true;
}

// A record and its stack pass to another goroutine when one ends, so the entry must agree too.
static bool visit_if_owner(struct goroutines *all, struct peek *memory, uint64_t addr,
                           struct task_clue clue, struct task_visitor visitor)
{
    CLEANUP(free_ptr) uint8_t *record = mem_resize(NULL, all->record_size, 1);
    struct go_frame entry;
    if (!peek_bytes(memory, addr, record, all->record_size) || !get(all, record, GO_G_ID) ||
        clue.root_sp < get(all, record, GO_G_STACK) ||
        clue.root_sp >= get_second(all, record, GO_G_STACK) ||
        !go_table_frame(all->table, clue.entry_pc - all->bias, &entry) ||
        entry.entry + all->bias != get(all, record, GO_G_START))
        return false;
    struct task task = task_of(all, record);
    visitor.visit(visitor.context, &task);
    return true;
}

static void identify(void *state, struct peek *memory, struct task_clue clue,
                     struct task_visitor visitor)
{
    struct goroutines *all = state;
    struct goroutine system, current;
    if (!clue.root_sp || visit_if_owner(all, memory, clue.record, clue, visitor))
        return;
    peek_take_failure(memory);
    if (go_threads_find(&all->program->threads, memory, clue.inner_tid, &system, &current))
        visit_if_owner(all, memory, current.addr, clue, visitor);
}

const struct task_reader go_task_reader = {
    .singular = "goroutine",
    .plural = "goroutines",
    .open = open_goroutines,
    .close = close_goroutines,
    .list = list,
    .identify = identify,
};
