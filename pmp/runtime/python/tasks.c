#include "pmp/runtime/python/tasks.h"

#include "pmp/runtime/patterns.h"
#include "pmp/runtime/python/chains.h"
#include "pmp/runtime/python/state.h"

#include <sys/param.h>

enum { LARGEST_GROUP = 48, FLAG_COROUTINE = 0x80 };

struct python_tasks {
    struct python *python;
    struct python_chains chains;
    frame_rows frames, frames_again;
    struct python_stack stack; // of the task that is being visited
    struct text name, text;
    struct task_visitor visitor;
};

static void *open_tasks(void *frames, const struct runtime_module *module, struct peek *memory,
                        struct text *trouble)
{
    (void)module, (void)memory, (void)trouble;
    struct python *python = frames;
    struct python_tasks *all = mem_zeroed(1, sizeof(*all));
    *all = (struct python_tasks){python,
                                 .chains = {&python->threads, .heap.layout = python->heap.layout}};
    return python->tasks = all;
}

static void close_tasks(void *state)
{
    struct python_tasks *all = state;
    all->python->tasks = NULL;
    python_chains_deinit(&all->chains);
    vec_deinit(&all->frames);
    vec_deinit(&all->frames_again);
    python_stack_deinit(&all->stack);
    text_deinit(&all->name);
    text_deinit(&all->text);
    free(all);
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
        python_append_string(&all->chains.heap, name, &all->name) ? text_str(&all->name) : "";
    if (*text && !(text_starts_with(text, "Task-") && !text[strspn(text + 5, "0123456789") + 5]))
        return text;
    text_clear(&all->name);
    python_append_string(&all->chains.heap, python_word(&all->chains.heap, code, CODE_NAME),
                         &all->name);
    peek_take_failure(all->chains.heap.memory);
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
    struct python_heap *heap = &all->chains.heap;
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
    struct peek *memory = all->chains.heap.memory;
    all->frames.len = all->frames_again.len = 0;
    peek_start(memory, memory->target);
    for (size_t i = 0; i < count; i++)
        first[i] = python_chain_read(&all->chains, addrs[i], &all->frames);
    peek_start(memory, memory->target);
    for (size_t i = 0; i < count; i++)
        second[i] = python_chain_read(&all->chains, addrs[i], &all->frames_again);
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
    all->chains.heap.memory = memory;
    all->visitor = visitor;
    all->chains.max_depth = visitor.max_depth;
    if (!python_task_list_read(&all->chains.list, all->chains.threads, &all->chains.heap))
        return false;
    // Neighbours share pages; and an eager task may be in two lists.
    vec_sort(&all->chains.list.tasks, compare_addrs);
    size_t kept = 0;
    vec_each(task, &all->chains.list.tasks)
        if (!kept || *task != all->chains.list.tasks.data[kept - 1])
            all->chains.list.tasks.data[kept++] = *task;
    all->chains.list.tasks.len = kept;
    for (size_t done = 0; done < all->chains.list.tasks.len; done += LARGEST_GROUP) {
        uint64_t *group = all->chains.list.tasks.data + done;
        size_t left =
            read_group(all, group, MIN(LARGEST_GROUP, all->chains.list.tasks.len - done), false);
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
    peek_take_failure(all->chains.heap.memory);
    if (!python_stack_name(&all->stack, &all->chains.heap, walk))
        return false;
    vec_each(frame, &all->stack.frames)
        if (frame->shown.function)
            vec_push(&walk->frames, frame->shown);
    return true;
}

static struct task_clue find_clue(struct python_chains *chains, const struct python_stack *stack)
{
    bool has_coroutine = false;
    vec_each(frame, &stack->frames)
        has_coroutine |= python_int32(&chains->heap, frame->code, CODE_FLAGS) & FLAG_COROUTINE;
    if (!has_coroutine)
        return (struct task_clue){0};
    python_chains_find_current(chains);
    size_t shown = 0;
    vec_each(frame, &stack->frames) {
        shown += frame->shown.function != NULL;
        if (python_chains_task_at(chains, frame->addr))
            return (struct task_clue){frame->addr, .own_frames = shown};
    }
    return (struct task_clue){0};
}

// A thread may be walked between two visits of a listing.
struct task_clue python_tasks_find_clue(struct python_tasks *all, struct peek *memory,
                                        const struct python_stack *stack)
{
    struct peek *of_listing = all->chains.heap.memory;
    all->chains.heap.memory = memory;
    struct task_clue clue = find_clue(&all->chains, stack);
    all->chains.heap.memory = of_listing;
    return clue;
}

static void identify(void *state, struct peek *memory, struct task_clue clue,
                     struct task_visitor visitor)
{
    struct python_tasks *all = state;
    all->chains.heap.memory = memory;
    python_chains_find_current(&all->chains);
    uint64_t addr = python_chains_task_at(&all->chains, clue.record);
    if (!addr)
        return;
    uint64_t name = python_chains_name_of(&all->chains, addr);
    struct task task = {
        addr, .name = name_of(all, name, python_frame_read(&all->chains.heap, clue.record).code)};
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
