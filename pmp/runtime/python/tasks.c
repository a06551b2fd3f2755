#include "pmp/runtime/python/tasks.h"

#include "pmp/runtime/patterns.h"
#include "pmp/runtime/python/state.h"
#include "pmp/runtime/python/task_list.h"
#include "pmp/runtime/python/values.h"

#include <sys/param.h>

enum { WORD = sizeof(uint64_t), LARGEST_GROUP = 48 };

enum progress { TASK_ENDED, TASK_SUSPENDED, TASK_EXECUTING };

// One reading of a task. Its frames are outermost first.
struct chain {
    enum progress progress;
    bool is_cut;
    uint64_t waiter, name;
    size_t first, count;
};

typedef VEC(struct python_frame) frame_rows;

struct python_tasks {
    const struct python_threads *threads;
    struct python_heap heap;
    struct python_task_list list;
    uint64_t coroutine_offset; // its neighbours are as in `task_fields`
    frame_rows frames, frames_again;
    struct python_stack stack; // of the task that is being visited
    struct text name, text;
    struct task_visitor visitor;
};

static void *open_tasks(void *frames, const struct runtime_module *module, struct peek *memory,
                        struct text *trouble)
{
    (void)module, (void)memory, (void)trouble;
    const struct python *python = frames;
    struct python_tasks *all = mem_zeroed(1, sizeof(*all));
    *all = (struct python_tasks){&python->threads, .heap.layout = python->heap.layout};
    return all;
}

static void close_tasks(void *state)
{
    struct python_tasks *all = state;
    python_task_list_deinit(&all->list);
    vec_deinit(&all->frames);
    vec_deinit(&all->frames_again);
    python_stack_deinit(&all->stack);
    text_deinit(&all->name);
    text_deinit(&all->text);
    free(all);
}

struct task_fields {
    uint64_t waiter, coroutine, name;
};

// asyncio has a second class of task, written in Python, which nest_asyncio puts in use.
static struct task_fields attributes_of(struct python_heap *heap, uint64_t task)
{
    if (!python_is_a(heap, task, "Task"))
        return (struct task_fields){0};
    struct python_items items = python_attributes(heap, task);
    uint64_t waiter = python_find_item(heap, items, "_fut_waiter");
    return (struct task_fields){python_is_a(heap, waiter, "NoneType") ? 0 : waiter,
                                python_find_item(heap, items, "_coro"),
                                python_find_item(heap, items, "_name")};
}

// The structure of a task is in no header. Its result, which may be a coroutine too, comes earlier.
static struct task_fields fields_of(struct python_tasks *all, uint64_t task)
{
    enum { FIRST = 80, LAST = 184 };
    struct python_heap *heap = &all->heap;
    if (!python_is_task(heap, task))
        return attributes_of(heap, task);
    for (uint64_t at = FIRST; !all->coroutine_offset && at <= LAST; at += WORD) {
        uint64_t name = peek_word(heap->memory, task + at + WORD);
        if (python_is_a(heap, peek_word(heap->memory, task + at), "coroutine") &&
            (python_is(heap, name, PYTHON_STR) || python_is(heap, name, PYTHON_INT)))
            all->coroutine_offset = at;
    }
    peek_take_failure(heap->memory);
    struct task_fields fields;
    bool is_read =
        all->coroutine_offset &&
        peek_bytes(heap->memory, task + all->coroutine_offset - WORD, &fields, sizeof(fields));
    return is_read ? fields : (struct task_fields){0};
}

// Generators, with or without `async`, are laid out as coroutines are. 0 for anything else.
static uint64_t resumable(struct python_heap *heap, uint64_t object)
{
    if (python_is_a(heap, object, "coroutine"))
        return object;
    if (python_is_a(heap, object, "async_generator_asend") ||
        python_is_a(heap, object, "coroutine_wrapper"))
        object = peek_word(heap->memory, object + heap->layout.at[OBJECT_TYPE] + WORD);
    return python_is_a(heap, object, "coroutine") || python_is_a(heap, object, "generator") ||
                   python_is_a(heap, object, "async_generator")
               ? object
               : 0;
}

static uint64_t frame_of(const struct python_heap *heap, uint64_t coroutine)
{
    return heap->layout.at[FRAME_VALUES] ? python_word(heap, coroutine, COROUTINE_FRAME)
                                         : coroutine + heap->layout.at[COROUTINE_FRAME];
}

static int state_of(const struct python_heap *heap, uint64_t coroutine, uint64_t frame)
{
    return (int8_t)(heap->layout.at[FRAME_STATE] ? python_byte(heap, frame, FRAME_STATE)
                                                 : python_byte(heap, coroutine, COROUTINE_STATE));
}

static struct chain read_chain(struct python_tasks *all, uint64_t task, frame_rows *frames)
{
    struct python_heap *heap = &all->heap;
    const int64_t *at = heap->layout.at;
    struct task_fields fields = fields_of(all, task);
    struct chain chain = {.waiter = fields.waiter, .name = fields.name, .first = frames->len};
    for (uint64_t next = resumable(heap, fields.coroutine); next; chain.count++) {
        uint64_t addr = frame_of(heap, next);
        int state = addr ? state_of(heap, next, addr) : INT8_MAX;
        chain.is_cut = chain.count == all->visitor.max_depth;
        if (state > at[STATE_EXECUTING] || chain.is_cut)
            break;
        vec_push(frames, python_frame_read(heap, addr));
        bool executes = state == at[STATE_EXECUTING];
        chain.progress = executes ? TASK_EXECUTING : TASK_SUSPENDED;
        bool is_new =
            at[FRAME_VALUES] ? (int64_t)vec_last(frames)->position < 0 : state == at[STATE_CREATED];
        next = executes || is_new ? 0 : resumable(heap, python_awaited(heap, vec_last(frames)));
    }
    peek_take_failure(heap->memory);
    return chain;
}

static bool is_same_chain(const struct python_tasks *all, struct chain first, struct chain second)
{
    bool is_same = first.progress == TASK_SUSPENDED && second.progress == TASK_SUSPENDED &&
                   first.count == second.count && first.waiter == second.waiter;
    for (size_t i = 0; is_same && i < first.count; i++) {
        const struct python_frame *a = &all->frames.data[first.first + i],
                                  *b = &all->frames_again.data[second.first + i];
        is_same = a->addr == b->addr && a->code == b->code && a->position == b->position;
    }
    return is_same;
}

// asyncio numbers the tasks that have no name: "Task-7", or from 3.12 only the number.
static const char *name_of(struct python_tasks *all, uint64_t name, uint64_t code)
{
    text_clear(&all->name);
    const char *text =
        python_append_string(&all->heap, name, &all->name) ? text_str(&all->name) : "";
    if (*text && !(text_starts_with(text, "Task-") && !text[strspn(text + 5, "0123456789") + 5]))
        return text;
    text_clear(&all->name);
    python_append_string(&all->heap, python_word(&all->heap, code, CODE_NAME), &all->name);
    peek_take_failure(all->heap.memory);
    return all->name.len ? all->name.data : "task";
}

// By the innermost coroutine, if that is asyncio's own; before 3.11 its name lacks its class.
static void explain_wait(struct python_tasks *all, struct chain chain,
                         const struct python_frame *frames, struct task *task)
{
    static const struct {
        const char *place, *reason, *aim;
        enum task_wait wait;
    } rows[] = {
        {"*/asyncio/tasks.py:sleep", "sleep", "for time to pass", TASK_WAIT_REST},
        {"*/asyncio/tasks.py:*wait*", "wait", "for other tasks", TASK_WAIT_PEER},
        {"*/asyncio/taskgroups.py:*", "wait", "for other tasks", TASK_WAIT_PEER},
        {"*/asyncio/locks.py:*acquire", "lock", "for a lock or a semaphore", TASK_WAIT_LOCK},
        {"*/asyncio/locks.py:*", "event", "for an event or a condition", TASK_WAIT_PEER},
        {"*/asyncio/queues.py:*get", "queue", "to get from a queue", TASK_WAIT_REST},
        {"*/asyncio/queues.py:*", "queue", "for room in a queue, or for it to drain",
         TASK_WAIT_PEER},
        {"*/asyncio/streams.py:*", "stream", "for input or output", TASK_WAIT_REST},
        {"*", "future", "for a future", TASK_WAIT_PEER},
    };
    struct python_heap *heap = &all->heap;
    // A future that is written in Python has a frame of its own.
    for (size_t i = chain.count; i-- > 0;) {
        text_clear(&all->text);
        python_append_string(heap, python_word(heap, frames[i].code, CODE_FILE), &all->text);
        text_append(&all->text, ":", 1);
        python_append_string(heap, python_word(heap, frames[i].code, CODE_NAME), &all->text);
        if (!text_ends_with(all->text.data, "__await__") ||
            !strstr(all->text.data, "/asyncio/futures.py:"))
            break;
    }
    size_t row = 0;
    while (row + 1 < ARRAY_LEN(rows) && !patterns_match(PATTERNS(rows[row].place), all->text.data))
        row++;
    task->reason = rows[row].reason;
    task->aim = rows[row].aim;
    task->wait = rows[row].wait;
    if (python_is_task(heap, chain.waiter) || python_is_a(heap, chain.waiter, "Task")) {
        task->reason = "task";
        task->aim = "for another task";
        task->awaited_id = chain.waiter;
    } else if (python_is_a(heap, chain.waiter, "_GatheringFuture")) {
        task->reason = "gather";
        task->aim = "for other tasks";
    }
    peek_take_failure(heap->memory);
}

// `frames` are the chain's.
static void visit(struct python_tasks *all, uint64_t addr, struct chain chain,
                  const struct python_frame *frames, bool is_still)
{
    struct task task = {addr,
                        name_of(all, chain.name, frames[0].code),
                        .state = STATE_RUNNING,
                        .reason = "running",
                        .mailbox = -1,
                        .stack = TASK_STACK_ON_THREAD};
    if (chain.progress == TASK_SUSPENDED) {
        task.stack = !is_still      ? TASK_STACK_TORN
                     : chain.is_cut ? TASK_STACK_TOO_DEEP
                                    : TASK_STACK_WHOLE;
        task.state = chain.waiter ? STATE_SLEEPING : STATE_RUNNING;
        task.part = chain.waiter ? PART_UNKNOWN : PART_QUEUED;
        task.reason = "runnable";
    }
    if (task.state == STATE_SLEEPING)
        explain_wait(all, chain, frames, &task);
    all->stack.frames.len = 0;
    uint64_t key = 0;
    // A chain that is too deep has lost its inner end, so it would pass for another stack.
    for (size_t i = task.stack == TASK_STACK_WHOLE ? chain.count : 0; i-- > 0;) {
        vec_push(&all->stack.frames, frames[i]);
        key = hash_u64(hash_u64(key + frames[i].code) + frames[i].position);
    }
    task.stack_key = task_stack_key(&task, key);
    all->visitor.visit(all->visitor.context, &task);
}

// Reads each task twice, and keeps in `addrs` those that differed. Returns how many.
static size_t read_group(struct python_tasks *all, uint64_t *addrs, size_t count, bool is_last_try)
{
    struct chain first[LARGEST_GROUP], second[LARGEST_GROUP];
    struct peek *memory = all->heap.memory;
    all->frames.len = all->frames_again.len = 0;
    peek_start(memory, memory->target);
    for (size_t i = 0; i < count; i++)
        first[i] = read_chain(all, addrs[i], &all->frames);
    peek_start(memory, memory->target);
    for (size_t i = 0; i < count; i++)
        second[i] = read_chain(all, addrs[i], &all->frames_again);
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_still = is_same_chain(all, first[i], second[i]);
        if (second[i].progress != TASK_ENDED && (is_still || is_last_try))
            visit(all, addrs[i], second[i], all->frames_again.data + second[i].first, is_still);
        else if (second[i].progress != TASK_ENDED)
            addrs[left++] = addrs[i];
    }
    return left;
}

static int compare_addrs(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool list(void *state, struct peek *memory, struct task_visitor visitor)
{
    enum { TRIES = 6 };
    struct python_tasks *all = state;
    all->heap.memory = memory;
    all->visitor = visitor;
    if (!python_task_list_read(&all->list, all->threads, &all->heap))
        return false;
    // Neighbours share pages.
    vec_sort(&all->list.tasks, compare_addrs);
    for (size_t done = 0; done < all->list.tasks.len; done += LARGEST_GROUP) {
        uint64_t *group = all->list.tasks.data + done;
        size_t left = read_group(all, group, MIN(LARGEST_GROUP, all->list.tasks.len - done), false);
        for (size_t i = 0; i < left; i++)
            for (int try = 1; read_group(all, group + i, 1, try == TRIES);)
                try++;
    }
    return true;
}

static bool name_places(void *state, const struct task *task, struct language_walk *walk)
{
    (void)task;
    struct python_tasks *all = state;
    peek_take_failure(all->heap.memory);
    if (!python_stack_name(&all->stack, &all->heap, walk))
        return false;
    vec_each(frame, &all->stack.frames)
        if (frame->shown.function)
            vec_push(&walk->frames, frame->shown);
    return true;
}

struct owner_search {
    struct python_tasks *all;
    uint64_t frame, found;
};

static void try_owner(void *context, uint64_t task)
{
    struct owner_search *search = context;
    struct python_heap *heap = &search->all->heap;
    uint64_t coroutine = task ? resumable(heap, fields_of(search->all, task).coroutine) : 0;
    if (coroutine && frame_of(heap, coroutine) == search->frame)
        search->found = task;
}

static void identify(void *state, struct peek *memory, struct task_clue clue,
                     struct task_visitor visitor)
{
    struct python_tasks *all = state;
    all->heap.memory = memory;
    struct owner_search search = {all, .frame = clue.record};
    python_task_list_each_current(&all->list, all->threads, &all->heap,
                                  (struct python_visitor){try_owner, &search});
    uint64_t addr = search.found;
    if (!addr)
        return;
    uint64_t name = fields_of(all, addr).name;
    struct task task = {
        addr, .name = name_of(all, name, python_frame_read(&all->heap, clue.record).code)};
    visitor.visit(visitor.context, &task);
}

const struct task_reader python_task_reader = {
    .singular = "asyncio task",
    .plural = "asyncio tasks",
    .open = open_tasks,
    .close = close_tasks,
    .list = list,
    .name_places = name_places,
    .identify = identify,
};
