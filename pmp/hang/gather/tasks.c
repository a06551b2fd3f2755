#include "pmp/hang/gather/tasks.h"

#include "collapse/profile/copier.h"
#include "pmp/record/unnamed_stacks.h"

// Until the census is added, its rows have places in place of stacks. A place is the id of a thread
// in the census's own profile, whose one run has the stack, since that outlasts naming.
typedef VEC(struct snapshot_task) task_list;

struct census {
    struct unnamed_stacks stacks;
    struct int_map place_by_key;
    struct strings strings;
    task_list first, last;
    pid_t pid;
    bool is_last;
    struct int_map has_last; // by pid
};

struct census *census_create(void)
{
    struct census *census = mem_zeroed(1, sizeof(*census));
    census->stacks.profile = profile_create();
    return census;
}

void census_destroy(struct census *census)
{
    unnamed_stacks_deinit(&census->stacks);
    profile_destroy(census->stacks.profile);
    int_map_deinit(&census->place_by_key);
    int_map_deinit(&census->has_last);
    strings_deinit(&census->strings);
    vec_deinit(&census->first);
    vec_deinit(&census->last);
    free(census);
}

// A pause takes a last census too, and the next replaces it.
static void begin(void *context, pid_t pid, bool is_last)
{
    struct census *census = context;
    if (is_last && int_map_get(&census->has_last, pid)) {
        int_map_deinit(&census->has_last);
        census->last.len = 0;
    }
    if (is_last)
        int_map_set(&census->has_last, pid, true);
    census->pid = pid;
    census->is_last = is_last;
}

typedef const struct stack *stack_maker(const struct task_source *source, const struct task *task);

static stack_id place_of(struct census *census, uint64_t key, stack_maker *make,
                         const struct task_source *source, const struct task *task)
{
    key = hash_u64(key) + census->pid;
    stack_id place = int_map_get(&census->place_by_key, key);
    if (place)
        return place;
    struct profile *profile = census->stacks.profile;
    place = census->place_by_key.count + 1;
    profile_add_run(
        profile, profile_thread(profile, (struct thread_key){.tid = place}),
        (struct run){1, .stack = unnamed_stacks_add(&census->stacks, make(source, task))});
    int_map_set(&census->place_by_key, key, place);
    return place;
}

static string_id keep(struct census *census, const char *text)
{
    return text ? strings_intern(&census->strings, text, strlen(text)) : 0;
}

static void visit(void *context, const struct task_source *source, const struct task *task)
{
    struct census *census = context;
    bool has_stack = task->stack < TASK_STACK_ON_THREAD;
    struct snapshot_task row = {
        .pid = census->pid,
        .id = task->id,
        .kind = source->reader,
        .name = keep(census, task->name),
        .reason = keep(census, task->reason),
        .aim = keep(census, task->aim),
        .state = task->state,
        .wait = task->wait,
        .is_housekeeping = task->is_housekeeping,
        .mailbox = task->mailbox,
        .awaited_id = task->awaited_id,
        .stack = has_stack ? place_of(census, task->stack_key, task_source_stack, source, task) : 0,
        .creator = task->creator
                       ? place_of(census, task->creator * 2, task_source_creator, source, task)
                       : 0,
    };
    vec_push(census->is_last ? &census->last : &census->first, row);
}

struct task_census census_hooks(struct census *census, bool wants_first)
{
    return (struct task_census){begin, {visit, census}, wants_first};
}

struct translation {
    stack_id *stacks;   // by place
    string_id *strings; // by the census's own id
};

static struct translation translate(const struct census *census, struct snapshot *snapshot,
                                    struct profile_namer namer)
{
    struct translation to = {mem_zeroed(census->place_by_key.count + 1, sizeof(stack_id)),
                             mem_zeroed(strings_count(&census->strings) + 1, sizeof(string_id))};
    CLEANUP(profile_destroy_at_exit)
    struct profile *named = namer.name(namer.context, census->stacks.profile);
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, named, snapshot->profile);
    vec_each(thread, &named->threads)
        to.stacks[thread->key.tid] = copier_stack(&copier, thread->runs.data[0].stack);
    for (string_id id = 1; id < strings_count(&census->strings); id++)
        to.strings[id] = snapshot_string(snapshot, strings_text(&census->strings, id));
    return to;
}

static struct snapshot_task translated(struct translation to, struct snapshot_task task)
{
    task.name = to.strings[task.name];
    task.reason = to.strings[task.reason];
    task.aim = to.strings[task.aim];
    task.stack = to.stacks[task.stack];
    task.creator = to.stacks[task.creator];
    return task;
}

void census_add(struct census *census, struct snapshot *snapshot, struct profile_namer namer,
                const thread_view_list *views)
{
    if (!census->last.len)
        return;
    struct translation to = translate(census, snapshot, namer);
    CLEANUP(int_map_deinit) struct int_map tid_by_task = {0};
    vec_each(view, views)
        if (view->task)
            int_map_set(&tid_by_task, hash_u64(view->task - 1) + view->pid, view->tid);
    vec_each(row, &census->last) {
        struct snapshot_task task = translated(to, *row);
        const struct snapshot_thread *thread = snapshot_thread(
            snapshot, (pid_t)int_map_get(&tid_by_task, hash_u64(task.id) + task.pid));
        if (thread && !task.stack && task.state == STATE_RUNNING) {
            task.stack = thread->stack;
            task.state = thread->state;
        }
        if (snapshot_process(snapshot, task.pid))
            vec_push(&snapshot->tasks, task);
    }
    vec_each(row, &census->first)
        vec_push(&snapshot->first_tasks, translated(to, *row));
    free(to.stacks);
    free(to.strings);
}
