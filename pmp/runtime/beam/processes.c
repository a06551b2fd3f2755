#include "pmp/runtime/beam/processes.h"

#include "pmp/runtime/beam/sites.h"
#include "pmp/runtime/beam/tables.h"
#include "pmp/runtime/parked.h"
#include "pmp/runtime/patterns.h"

enum { WORD = 8 };

enum {
    FLAG_FREE = 1 << 10,
    FLAG_EXITING = 1 << 11,
    FLAGS_ACTIVE = 1 << 13 | 1 << 20 | 1 << 28,
    FLAGS_ON_SCHEDULER = 1 << 15 | 1 << 21,
    FLAG_SUSPENDED = 1 << 16,
    FLAG_COLLECTING = 1 << 17,
    FLAGS_ON_DIRTY_SCHEDULER = 1 << 29 | 1 << 30,
};

struct known_name {
    bool is_housekeeping;
    char text[];
};

struct processes {
    struct beam_sites *sites;
    struct beam_tables tables;
    beam_process_list addrs;
    struct int_map names; // by a hash of their atoms, which never change
    struct int_map kind_by_place;
    // The processes of the last listing, and of the one before.
    struct int_map lives, earlier_lives;
    enum { LIFE_NEW = 1, LIFE_OLD } new_life;
    struct parked_reader parked;
    VEC(uint64_t) places;
    struct peek *memory;
    struct task_visitor visitor;
};

static void forget_names(struct processes *all)
{
    for (size_t i = 0; i < all->names.capacity; i++)
        free((void *)all->names.entries[i].value);
    int_map_deinit(&all->names);
}

static void close_processes(void *state)
{
    struct processes *all = state;
    forget_names(all);
    int_map_deinit(&all->kind_by_place);
    int_map_deinit(&all->lives);
    int_map_deinit(&all->earlier_lives);
    vec_deinit(&all->addrs);
    parked_reader_deinit(&all->parked);
    vec_deinit(&all->places);
    free(all);
}

static uint32_t flags_of(const struct processes *all, const uint8_t *record)
{
    return record_uint(record, all->tables.layout.state, sizeof(uint32_t));
}

static void locate(void *state, struct parked_task *task)
{
    const struct processes *all = state;
    const struct beam_layout *at = &all->tables.layout;
    uint32_t flags = flags_of(all, task->record);
    uint64_t sp = record_word(task->record, at->stack),
             end = record_word(task->record, at->stack_end);
    if (!beam_is_pid(record_word(task->record, 0)) || flags & (FLAG_FREE | FLAG_EXITING))
        return;
    task->state =
        flags & (FLAGS_ON_SCHEDULER | FLAG_COLLECTING) || sp >= end ? PARKED_RUNS : PARKED_STILL;
    task->stack = (struct address_range){sp, task->state == PARKED_STILL ? end - sp : 0};
}

// Only the process itself changes what lies before its state, such as its count of reductions; but
// for the count of references to it, which comes second.
static bool has_run(void *state, const uint8_t *before, const uint8_t *after)
{
    const struct processes *all = state;
    const size_t from = 2 * WORD;
    return record_word(before, 0) != record_word(after, 0) ||
           flags_of(all, after) & (FLAGS_ON_SCHEDULER | FLAG_COLLECTING | FLAG_EXITING) ||
           memcmp(before + from, after + from, all->tables.layout.state - from) != 0;
}

// Every term has a tag in its low bits, and a return address has none.
static enum task_stack walk(struct processes *all, const struct parked_task *parked)
{
    enum { TAG_MASK = 3 };
    uint64_t pc = record_word(parked->record, all->tables.layout.instruction);
    const struct beam_site *site = beam_sites_find(all->sites, all->memory, pc, false);
    if (site && !site->is_root)
        vec_push(&all->places, pc * 2);
    for (size_t at = 0; at + WORD <= parked->copy.size; at += WORD) {
        pc = record_word(parked->copy.data, at);
        site = pc & TAG_MASK ? NULL : beam_sites_find(all->sites, all->memory, pc, true);
        if (site && site->is_root)
            return TASK_STACK_WHOLE;
        if (site && all->places.len == all->visitor.max_depth)
            return TASK_STACK_TOO_DEEP;
        if (site && site->follows_call)
            vec_push(&all->places, pc * 2 + 1);
    }
    return parked->copy.size < parked->stack.size ? TASK_STACK_TOO_DEEP : TASK_STACK_DEAD_END;
}

static bool name_places(void *state, const struct task *task, struct language_walk *walk)
{
    struct processes *all = state;
    for (size_t i = 0; i < task->depth; i++) {
        uint64_t pc = task->places[i] / 2, is_return = task->places[i] % 2;
        const struct beam_site *site = beam_sites_find(all->sites, all->memory, pc, is_return);
        struct beam_function function;
        if (!site || !beam_place_read(site->place, all->memory, pc - is_return, &function))
            return false;
        if (!beam_function_is_stub(&function))
            language_walk_add_at(walk, (struct language_frame){.function = function.name,
                                                               .file = function.file,
                                                               .line = function.line});
    }
    if (!walk->frames.len && task->stack == TASK_STACK_WHOLE)
        language_walk_add_at(walk, (struct language_frame){.function = BEAM_FIRST_RETURN});
    return true;
}

static bool is_housekeeping(const char *name)
{
    return patterns_match(PATTERNS("init", "erl_*", "erts_*", "prim_*", "socket_registry",
                                   "code_server", "logger*", "application_controller",
                                   "application_master:*", "kernel_*", "global_*", "inet_db", "rex",
                                   "file_server_2", "standard_error*", "user", "user_*", "net_*",
                                   "auth", "timer_server"),
                          name);
}

// `atoms` are a registered name, or a module, a function and an arity. NULL if they are not.
static const struct known_name *find_name(struct processes *all, const uint64_t *atoms,
                                          size_t count)
{
    enum { MOST_NAMES = 1 << 18 };
    uint64_t key = hash_bytes(atoms, count * WORD);
    struct known_name *name = (void *)int_map_get(&all->names, key);
    if (name)
        return name;
    CLEANUP(text_deinit) struct text text = {0};
    if (!beam_atom_append(&all->tables, all->memory, atoms[0], &text))
        return NULL;
    if (count > 1) {
        text_printf(&text, ":");
        if (!beam_atom_append(&all->tables, all->memory, atoms[1], &text))
            return NULL;
        text_printf(&text, "/%u", (uint8_t)atoms[2]);
    }
    if (all->names.count == MOST_NAMES)
        forget_names(all);
    name = mem_zeroed(1, sizeof(*name) + text.len + 1);
    memcpy(name->text, text_str(&text), text.len);
    name->is_housekeeping = is_housekeeping(name->text);
    int_map_set(&all->names, key, (uintptr_t)name);
    return name;
}

// NULL if it has none.
static const struct known_name *name_of(struct processes *all, uint64_t addr, const uint8_t *record)
{
    enum { REGISTERED_PROCESS = 16 };
    const struct beam_tables *tables = &all->tables;
    uint64_t atoms[3], entry[BEAM_REGISTERED_NAME / WORD + 1];
    uint64_t registration = record_word(record, tables->layout.registration);
    const struct known_name *name = NULL;
    // The entry may have been freed since, and have passed to another process.
    if (registration && peek_bytes(all->memory, registration, entry, sizeof(entry)) &&
        entry[REGISTERED_PROCESS / WORD] == addr)
        name = find_name(all, &entry[BEAM_REGISTERED_NAME / WORD], 1);
    peek_take_failure(all->memory);
    memcpy(atoms, record + tables->first_call, sizeof(atoms));
    return name ?: find_name(all, atoms, ARRAY_LEN(atoms));
}

static struct task task_of(const struct processes *all, const uint8_t *record,
                           const struct known_name *name)
{
    return (struct task){beam_pid_number(&all->tables, record_word(record, 0)),
                         name ? name->text : "process",
                         .is_housekeeping = name && name->is_housekeeping};
}

// In the order in which process_info decides.
static void set_state(uint32_t flags, struct task *task)
{
    bool runs = flags & (FLAGS_ON_SCHEDULER | FLAGS_ON_DIRTY_SCHEDULER);
    bool is_suspended = (flags & (FLAG_SUSPENDED | FLAG_COLLECTING)) == FLAG_SUSPENDED;
    task->state = is_suspended                   ? STATE_STOPPED
                  : runs || flags & FLAGS_ACTIVE ? STATE_RUNNING
                                                 : STATE_SLEEPING;
    task->part = task->state == STATE_RUNNING && !runs ? PART_QUEUED : PART_UNKNOWN;
    task->reason = flags & FLAG_COLLECTING ? "garbage_collecting"
                   : is_suspended          ? "suspended"
                   : runs                  ? "running"
                   : flags & FLAGS_ACTIVE  ? "runnable"
                                           : "waiting";
    if (task->state == STATE_RUNNING)
        return;
    task->wait = is_suspended ? TASK_WAIT_LOCK : TASK_WAIT_REST;
    task->aim = is_suspended ? "to be resumed" : "for a message";
}

enum place_kind { PLACE_OTHER = 1, PLACE_IN_KERNEL, PLACE_IN_CALL, PLACE_AT_START };

static enum place_kind kind_of_place(struct processes *all, uint64_t place)
{
    enum { MOST_KNOWN = 1 << 16 };
    uint64_t key = hash_u64(place) + all->sites->generation;
    enum place_kind kind = int_map_get(&all->kind_by_place, key);
    const struct beam_site *site =
        kind ? NULL : beam_sites_find(all->sites, all->memory, place / 2, place % 2);
    struct beam_function function;
    if (!site || !beam_place_read(site->place, all->memory, place / 2 - place % 2, &function))
        return kind;
    kind = text_starts_with(function.name, "gen:do_call/")            ? PLACE_IN_CALL
           : strcmp(function.name, "erts_beamasm:run_process/3") == 0 ? PLACE_AT_START
           : patterns_match(PATTERNS("application_master:*", "global:*", "global_group:*", "rpc:*",
                                     "logger*:*", "prim_*:*", "group:*"),
                            function.name)
               ? PLACE_IN_KERNEL
               : PLACE_OTHER;
    if (all->kind_by_place.count == MOST_KNOWN)
        int_map_deinit(&all->kind_by_place);
    int_map_set(&all->kind_by_place, key, kind);
    return kind;
}

static void judge_by_place(struct processes *all, struct task *task)
{
    enum { LAST_AT_BOOT = 100 };
    enum place_kind kind = task->depth ? kind_of_place(all, task->places[0]) : PLACE_OTHER;
    // A program's own processes may have names like the kernel's, but they start later.
    task->is_housekeeping =
        task->id <= LAST_AT_BOOT && (task->is_housekeeping || kind == PLACE_IN_KERNEL);
    if (kind == PLACE_IN_CALL && task->state == STATE_SLEEPING) {
        task->wait = TASK_WAIT_LOCK;
        task->aim = "for the answer to a call";
    }
}

static uint64_t life_key(uint64_t addr, const uint8_t *record)
{
    return hash_u64(addr) + record_word(record, 0);
}

static void note_life(void *state, const struct parked_task *parked)
{
    struct processes *all = state;
    uint64_t key = life_key(parked->addr, parked->record);
    int_map_set(&all->lives, key, int_map_get(&all->earlier_lives, key) ? LIFE_OLD : all->new_life);
}

// A process is in the table before it has a name and a stack, and until then its record has those
// of one that has ended. A process that has yet to run has no callers.
static bool is_half_made(struct processes *all, const struct known_name *name)
{
    return !name ||
           (all->places.len > 1 && kind_of_place(all, all->places.data[0]) == PLACE_AT_START);
}

static void visit(void *state, const struct parked_task *parked)
{
    struct processes *all = state;
    const struct beam_layout *at = &all->tables.layout;
    const struct known_name *name = name_of(all, parked->addr, parked->record);
    struct task task = task_of(all, parked->record, name);
    set_state(flags_of(all, parked->record), &task);
    task.mailbox = (int64_t)(record_word(parked->record, at->own_queue) +
                             record_word(parked->record, at->incoming_queue));
    task.mailbox = task.mailbox < 0 ? 0 : task.mailbox;
    all->places.len = 0;
    task.stack = parked->state == PARKED_STILL  ? walk(all, parked)
                 : parked->state == PARKED_RUNS ? TASK_STACK_ON_THREAD
                                                : TASK_STACK_TORN;
    if (parked->state == PARKED_STILL && is_half_made(all, name)) {
        task.stack = TASK_STACK_TORN;
        all->places.len = 0;
    }
    task.places = all->places.data;
    task.depth = all->places.len;
    judge_by_place(all, &task);
    note_life(all, parked);
    task.stack_key = task_stack_key(&task, all->sites->generation);
    all->visitor.visit(all->visitor.context, &task);
}

static bool list(void *state, struct peek *memory, struct task_visitor visitor)
{
    struct processes *all = state;
    all->memory = memory;
    all->visitor = visitor;
    beam_sites_update(all->sites, memory);
    if (!beam_tables_list(&all->tables, memory->target, &all->addrs))
        return false;
    int_map_deinit(&all->earlier_lives);
    all->earlier_lives = all->lives;
    all->lives = (struct int_map){0};
    all->new_life = LIFE_NEW;
    parked_read(&all->parked, memory->target, all->addrs.data, all->addrs.len,
                &(struct parked_form){all->tables.layout.size, locate, has_run, visit, all});
    return true;
}

static void identify(void *state, struct peek *memory, struct task_clue clue,
                     struct task_visitor visitor)
{
    struct processes *all = state;
    size_t size = all->tables.layout.size;
    CLEANUP(free_ptr) uint8_t *record = mem_resize(NULL, size, 1);
    all->memory = memory;
    if (!peek_bytes(memory, clue.record, record, size) || !beam_is_pid(record_word(record, 0)))
        return;
    // If it has ended since, the next process may have its record. So it must be older than that.
    uint64_t life = int_map_get(&all->lives, life_key(clue.record, record));
    if (!clue.is_held && life < (clue.is_late ? LIFE_OLD : LIFE_NEW))
        return;
    struct task task = task_of(all, record, name_of(all, clue.record, record));
    visitor.visit(visitor.context, &task);
}

static void *open_processes(void *frames, const struct runtime_module *module, struct peek *memory,
                            struct text *trouble)
{
    struct beam_tables tables = {0};
    if (!beam_tables_find(module, memory, &tables, trouble))
        return NULL;
    struct processes *all = mem_zeroed(1, sizeof(*all));
    *all = (struct processes){frames, .tables = tables, .new_life = LIFE_OLD};
    if (beam_tables_list(&tables, memory->target, &all->addrs))
        parked_read(&all->parked, memory->target, all->addrs.data, all->addrs.len,
                    &(struct parked_form){tables.layout.size, locate, has_run, note_life, all});
    return all;
}

const struct task_reader erlang_task_reader = {
    .singular = "Erlang process",
    .plural = "Erlang processes",
    .open = open_processes,
    .close = close_processes,
    .list = list,
    .name_places = name_places,
    .identify = identify,
};
