#include "pmp/runtime/python/locks.h"

#include "pmp/runtime/python/values.h"

enum { WORD = sizeof(uint64_t) };

const struct lock_words python_lock_words[] = {
    {"gil", "the GIL", "GIL", .is_only_one = true},
    {"lock", "Python lock", .label = "Python lock"},
    {"rlock", "Python RLock", .label = "Python RLock"},
    {0},
};
static const struct lock_words *const gil = &python_lock_words[0],
                                      *const plain = &python_lock_words[1],
                                      *const recursive = &python_lock_words[2];

void python_locks_deinit(struct python_locks *locks)
{
    int_map_deinit(&locks->holder_by_lock);
}

struct gil_search {
    struct python_heap *heap;
    const struct python_threads *threads;
    uint64_t futex;
    struct language_lock found;
};

static void try_gil(void *context, uint64_t interpreter)
{
    struct gil_search *search = context;
    const struct python_heap *heap = search->heap;
    const int64_t *at = heap->layout.at;
    uint64_t addr = at[RUNTIME_GIL] ? search->threads->runtime_addr + at[RUNTIME_GIL]
                                    : python_word(heap, interpreter, INTERPRETER_GIL);
    if (search->futex - addr >= (uint64_t)at[GIL_SIZE])
        return;
    uint64_t holder = python_word(heap, addr, GIL_HOLDER);
    bool is_held = holder && python_int32(heap, addr, GIL_IS_LOCKED) == 1;
    search->found = (struct language_lock){
        gil, addr, is_held ? python_tid_of_state(heap, holder) : 0, .ignores_timeout = true};
}

static const struct lock_words *kind_of(const struct python_heap *heap, uint64_t object)
{
    return python_is_a(heap, object, "_thread.lock")    ? plain
           : python_is_a(heap, object, "_thread.RLock") ? recursive
                                                        : NULL;
}

static uint64_t first_field(const struct python_heap *heap, uint64_t object)
{
    return object + heap->layout.at[OBJECT_TYPE] + WORD;
}

// A lock is made of a semaphore, which is the futex; or it parks its waiters, and the futex then
// lies on the waiter's stack, just after the address that it waits on.
static uint64_t find_lock(const struct python_heap *heap, struct lock_question question)
{
    enum { NEAR = 2048, FIRST_PAGE = 4096 };
    struct peek *memory = heap->memory;
    if (question.futex - question.sp < NEAR) {
        uint64_t object = peek_word(memory, question.futex - WORD) - first_field(heap, 0);
        return kind_of(heap, object) ? object : 0;
    }
    for (uint64_t addr = question.sp; addr - question.sp < NEAR; addr += WORD) {
        uint64_t object = peek_word(memory, addr);
        if (object >= FIRST_PAGE && object % WORD == 0 &&
            peek_word(memory, first_field(heap, object)) == question.futex && kind_of(heap, object))
            return object;
    }
    return 0;
}

struct holder_search {
    struct python_locks *locks;
    struct python_heap *heap;
    struct python_stack stack;
};

// The lock, if `object` is a plain one or a condition that is built on one; or 0.
static uint64_t plain_lock_of(struct python_heap *heap, uint64_t object)
{
    peek_take_failure(heap->memory);
    if (python_is_a(heap, object, "Condition"))
        object = python_find_item(heap, python_attributes(heap, object), "_lock");
    return kind_of(heap, object) == plain ? object : 0;
}

// A thread that waits on a condition has let go of that condition's lock, until `wait` returns.
static uint64_t released_lock(struct python_heap *heap, const struct python_stack *stack)
{
    CLEANUP(text_deinit) struct text name = {0};
    for (size_t i = 0; i < stack->frames.len && i < 2; i++) {
        const struct python_frame *frame = &stack->frames.data[i];
        text_clear(&name);
        if (python_append_string(heap, python_word(heap, frame->code, CODE_NAME), &name) &&
            (!strcmp(text_str(&name), "Condition.wait") || !strcmp(text_str(&name), "wait")))
            return plain_lock_of(heap, python_first_argument(heap, frame));
    }
    return 0;
}

static const uint64_t several_holders = UINT64_MAX;

static void note_holder(struct python_locks *locks, uint64_t lock, uint64_t tid)
{
    uint64_t known = int_map_get(&locks->holder_by_lock, lock);
    int_map_set(&locks->holder_by_lock, lock, known && known != tid ? several_holders : tid);
}

// Inside `with lock:` a frame keeps the lock, or its method __exit__, for as long as it holds it.
static void note_with_blocks(void *context, uint64_t state)
{
    enum { MOST_FRAMES = 4096 };
    struct holder_search *search = context;
    struct python_heap *heap = search->heap;
    pid_t tid = python_tid_of_state(heap, state);
    search->stack.frames.len = search->stack.groups.len = 0;
    peek_take_failure(heap->memory);
    if (!tid || !python_stack_follow(&search->stack, heap, state, MOST_FRAMES, false))
        return;
    uint64_t released = released_lock(heap, &search->stack);
    vec_each(frame, &search->stack.frames) {
        for (size_t i = 0, count = python_kept_count(heap, frame); i < count; i++) {
            uint64_t value = python_value(heap, frame, i);
            // Both kinds have their object in the same place.
            if (python_is_a(heap, value, "builtin_function_or_method") ||
                python_is_a(heap, value, "method"))
                value = python_word(heap, value, METHOD_SELF);
            uint64_t lock = plain_lock_of(heap, value);
            if (lock && lock != released)
                note_holder(search->locks, lock, tid);
        }
    }
}

static pid_t infer_holder(struct python_locks *locks, const struct python_threads *threads,
                          struct python_heap *heap, uint64_t lock, uint64_t reading)
{
    if (locks->reading != reading) {
        struct holder_search search = {locks, .heap = heap};
        locks->reading = 0;
        int_map_deinit(&locks->holder_by_lock);
        python_each_state(threads, heap, (struct python_visitor){note_with_blocks, &search});
        python_stack_deinit(&search.stack);
        locks->reading = reading;
    }
    uint64_t holder = int_map_get(&locks->holder_by_lock, lock);
    return holder == several_holders ? 0 : (pid_t)holder;
}

static bool is_inside_with(struct python_threads *threads, struct python_heap *heap, pid_t tid,
                           uint64_t lock)
{
    struct python_locks own = {0};
    struct holder_search search = {&own, .heap = heap};
    struct python_states states = python_threads_find(threads, heap, tid, false);
    for (size_t i = 0; i < states.count; i++)
        note_with_blocks(&search, states.addrs[i]);
    bool is_inside = int_map_get(&own.holder_by_lock, lock);
    python_stack_deinit(&search.stack);
    python_locks_deinit(&own);
    return is_inside;
}

static pid_t find_holder(struct python_locks *locks, struct python_threads *threads,
                         struct python_heap *heap, uint64_t lock, struct lock_question question)
{
    if (!question.is_quick)
        return infer_holder(locks, threads, heap, lock, question.reading);
    return question.likely_owner && is_inside_with(threads, heap, question.likely_owner, lock)
               ? question.likely_owner
               : 0;
}

struct language_lock python_locks_explain(struct python_locks *locks,
                                          struct python_threads *threads, struct python_heap *heap,
                                          struct lock_question question)
{
    struct gil_search search = {heap, threads, .futex = question.futex};
    python_each_interpreter(threads, heap, (struct python_visitor){try_gil, &search});
    // A thread that has let go of the GIL waits there until another has said that it has it.
    if (search.found.inner_owner == question.inner_tid)
        search.found.inner_owner = 0;
    if (search.found.words)
        return search.found;

    uint64_t object = question.known_addr ?: question.is_quick ? 0 : find_lock(heap, question);
    struct language_lock lock = {object ? kind_of(heap, object) : NULL, object,
                                 .ends_on_signal = true};
    if (lock.words == recursive)
        lock.inner_owner =
            python_tid_of_id(heap, peek_word(heap->memory, first_field(heap, object) + WORD));
    if (lock.words == plain) {
        lock.inner_owner = find_holder(locks, threads, heap, object, question);
        lock.is_inferred = true;
    }
    lock.needs_search = question.is_quick && !lock.inner_owner && lock.words != recursive;
    return lock;
}
