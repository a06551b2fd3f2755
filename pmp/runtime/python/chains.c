#include "pmp/runtime/python/chains.h"

#include "pmp/runtime/python/values.h"

enum { WORD = sizeof(uint64_t) };

void python_chains_deinit(struct python_chains *chains)
{
    python_task_list_deinit(&chains->list);
    vec_deinit(&chains->current);
}

struct task_fields {
    uint64_t waiter, coroutine, name;
};

// asyncio has a second class of task, written in Python, which nest_asyncio puts in use.
static struct task_fields attributes_of(struct python_heap *heap, uint64_t task)
{
    if (!python_is_a(heap, task, "Task"))
        return (struct task_fields){0};
    peek_take_failure(heap->memory);
    struct python_items items = python_attributes(heap, task);
    uint64_t waiter = python_find_item(heap, items, "_fut_waiter");
    return (struct task_fields){python_is_a(heap, waiter, "NoneType") ? 0 : waiter,
                                python_find_item(heap, items, "_coro"),
                                python_find_item(heap, items, "_name")};
}

// The structure of a task is in no header. Its result, which may be a coroutine too, comes earlier.
static struct task_fields fields_of(struct python_chains *chains, uint64_t task)
{
    enum { FIRST = 80, LAST = 184 };
    struct python_heap *heap = &chains->heap;
    if (!python_is_task(heap, task))
        return attributes_of(heap, task);
    for (uint64_t at = FIRST; !chains->coroutine_offset && at <= LAST; at += WORD) {
        uint64_t name = peek_word(heap->memory, task + at + WORD);
        if (python_is_a(heap, peek_word(heap->memory, task + at), "coroutine") &&
            (python_is(heap, name, PYTHON_STR) || python_is(heap, name, PYTHON_INT)))
            chains->coroutine_offset = at;
    }
    peek_take_failure(heap->memory);
    struct task_fields fields;
    bool is_read =
        chains->coroutine_offset &&
        peek_bytes(heap->memory, task + chains->coroutine_offset - WORD, &fields, sizeof(fields));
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

static void note_current(void *context, uint64_t task)
{
    struct python_chains *chains = context;
    uint64_t coroutine = task ? resumable(&chains->heap, fields_of(chains, task).coroutine) : 0;
    if (coroutine)
        vec_push(&chains->current, (struct current_task){task, frame_of(&chains->heap, coroutine)});
}

void python_chains_find_current(struct python_chains *chains)
{
    chains->current.len = 0;
    python_task_list_each_current(&chains->list, chains->threads, &chains->heap,
                                  (struct python_visitor){note_current, chains});
    peek_take_failure(chains->heap.memory);
}

uint64_t python_chains_task_at(const struct python_chains *chains, uint64_t frame)
{
    vec_each(task, &chains->current)
        if (task->frame == frame)
            return task->addr;
    return 0;
}

// Adds the frames that lie between two on a thread's stack. False if `outer` is not reached.
static bool add_frames_between(struct python_chains *chains, uint64_t outer, uint64_t inner,
                               frame_rows *frames)
{
    const struct python_heap *heap = &chains->heap;
    size_t first = frames->len;
    uint64_t addr = python_word(heap, inner, FRAME_PREVIOUS);
    for (size_t steps = 1; addr && addr != outer && steps < chains->max_depth; steps++) {
        if (!python_frame_is_marker(heap, addr))
            vec_push(frames, python_frame_read(heap, addr));
        addr = python_word(heap, addr, FRAME_PREVIOUS);
    }
    frames->len = addr == outer ? frames->len : first;
    for (size_t i = first, j = frames->len; i + 1 < j; i++, j--) {
        struct python_frame frame = frames->data[i];
        frames->data[i] = frames->data[j - 1];
        frames->data[j - 1] = frame;
    }
    return addr == outer;
}

// A task that starts another eagerly stands still, on its thread's stack, while that one runs.
static void follow_to_eager_task(struct python_chains *chains, struct chain *chain,
                                 frame_rows *frames)
{
    uint64_t own = vec_last(frames)->addr;
    python_chains_find_current(chains);
    vec_each(task, &chains->current) {
        if (chain->progress != TASK_EXECUTING ||
            !add_frames_between(chains, own, task->frame, frames))
            continue;
        chain->progress = TASK_SUSPENDED;
        chain->waiter = task->addr;
        chain->count = frames->len - chain->first;
    }
}

// A future that is done has handed its callbacks to the loop. They follow the loop in its
// structure.
static bool is_done(struct python_heap *heap, uint64_t future)
{
    struct {
        uint64_t loop, first_callback, context, other_callbacks;
    } fields;
    if (python_is_a(heap, future, "_asyncio.Future"))
        return peek_bytes(heap->memory, future + heap->layout.at[OBJECT_TYPE] + WORD, &fields,
                          sizeof(fields)) &&
               !fields.first_callback && !fields.other_callbacks;
    CLEANUP(text_deinit) struct text state = {0};
    return python_is_a(heap, future, "Future") &&
           python_append_string(
               heap, python_find_item(heap, python_attributes(heap, future), "_state"), &state) &&
           strcmp(text_str(&state), "PENDING") != 0;
}

struct chain python_chain_read(struct python_chains *chains, uint64_t task, frame_rows *frames)
{
    struct python_heap *heap = &chains->heap;
    const int64_t *at = heap->layout.at;
    struct task_fields fields = fields_of(chains, task);
    struct chain chain = {.waiter = fields.waiter, .name = fields.name, .first = frames->len};
    for (uint64_t next = resumable(heap, fields.coroutine); next; chain.count++) {
        uint64_t addr = frame_of(heap, next);
        int state = addr ? python_coroutine_state(heap, next, addr) : INT8_MAX;
        chain.is_cut = chain.count == chains->max_depth;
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
    if (chain.waiter && is_done(heap, chain.waiter))
        chain.waiter = 0;
    if (chain.progress == TASK_EXECUTING)
        follow_to_eager_task(chains, &chain, frames);
    peek_take_failure(heap->memory);
    return chain;
}

uint64_t python_chains_name_of(struct python_chains *chains, uint64_t task)
{
    return fields_of(chains, task).name;
}
