#include "pmp/runtime/python/threads.h"

#include "collapse/base/clock.h"
#include "pmp/arch/libc_thread.h"

enum { MOST_LINKS = 1 << 15 };

void python_threads_deinit(struct python_threads *threads)
{
    int_map_deinit(&threads->state_by_tid);
    int_map_deinit(&threads->id_by_tid);
    int_map_deinit(&threads->searched_ns_by_tid);
}

static bool has_frames(const struct python_heap *heap, uint64_t state)
{
    if (!heap->layout.at[THREAD_CFRAME])
        return python_word(heap, state, THREAD_FRAME);
    return python_word(heap, python_word(heap, state, THREAD_CFRAME), CFRAME_PREVIOUS);
}

pid_t python_tid_of_id(const struct python_heap *heap, uint64_t id)
{
    pid_t tid;
    return libc_thread_at(target_code(heap->memory->target), id, &tid) ? tid : 0;
}

uint64_t python_main_interpreter(const struct python_threads *threads,
                                 const struct python_heap *heap)
{
    return python_word(heap, threads->runtime_addr + heap->layout.at[RUNTIME_NEWEST],
                       NEWEST_TO_MAIN);
}

// Where Python keeps the kernel's id too, some versions leave the parent's there after a fork.
pid_t python_tid_of_state(const struct python_heap *heap, uint64_t state)
{
    pid_t tid = python_tid_of_id(heap, python_word(heap, state, THREAD_ID));
    return tid || !heap->layout.at[THREAD_NATIVE_ID] ? tid
                                                     : python_int32(heap, state, THREAD_NATIVE_ID);
}

void python_each_interpreter(const struct python_threads *threads, const struct python_heap *heap,
                             struct python_visitor visitor)
{
    enum { MOST_INTERPRETERS = 256 };
    uint64_t interpreter = python_word(heap, threads->runtime_addr, RUNTIME_NEWEST);
    for (int i = 0; interpreter && i < MOST_INTERPRETERS; i++) {
        visitor.visit(visitor.context, interpreter);
        interpreter = python_word(heap, interpreter, INTERPRETER_NEXT);
    }
}

struct state_search {
    const struct python_heap *heap;
    struct python_visitor visitor;
    size_t links;
};

static void visit_states(void *context, uint64_t interpreter)
{
    struct state_search *search = context;
    for (uint64_t state = python_word(search->heap, interpreter, INTERPRETER_THREADS);
         state && search->links++ < MOST_LINKS;
         state = python_word(search->heap, state, THREAD_NEXT))
        search->visitor.visit(search->visitor.context, state);
}

void python_each_state(const struct python_threads *threads, const struct python_heap *heap,
                       struct python_visitor visitor)
{
    struct state_search search = {heap, .visitor = visitor};
    python_each_interpreter(threads, heap, (struct python_visitor){visit_states, &search});
}

static pid_t note_state(struct python_threads *threads, const struct python_heap *heap,
                        uint64_t state)
{
    uint64_t id = python_word(heap, state, THREAD_ID);
    pid_t tid = python_tid_of_state(heap, state);
    if (!tid || !id || !has_frames(heap, state))
        return 0;
    int_map_set(&threads->state_by_tid, tid, state);
    int_map_set(&threads->id_by_tid, tid, id);
    return tid;
}

// The newest thread comes first, so a search for a new one is short.
static struct python_states search(struct python_threads *threads, const struct python_heap *heap,
                                   pid_t inner_tid, size_t most)
{
    if (threads->state_by_tid.count + threads->searched_ns_by_tid.count > MOST_LINKS)
        python_threads_deinit(threads);
    struct python_states found = {0};
    size_t links = 0;
    for (uint64_t interpreter = python_word(heap, threads->runtime_addr, RUNTIME_NEWEST);
         interpreter && links++ < MOST_LINKS;
         interpreter = python_word(heap, interpreter, INTERPRETER_NEXT))
        for (uint64_t state = python_word(heap, interpreter, INTERPRETER_THREADS);
             state && found.count < most && links++ < MOST_LINKS;
             state = python_word(heap, state, THREAD_NEXT))
            if (note_state(threads, heap, state) == inner_tid)
                found.addrs[found.count++] = state;
    return found;
}

struct python_states python_threads_find(struct python_threads *threads, struct python_heap *heap,
                                         pid_t inner_tid, bool is_expected)
{
    const int64_t patience_ns = 100 * NS_PER_MS;
    const int64_t *at = heap->layout.at;
    uint64_t state = int_map_get(&threads->state_by_tid, inner_tid);
    peek_expect(heap->memory, threads->runtime_addr + at[RUNTIME_NEWEST],
                at[NEWEST_TO_MAIN] + sizeof(uint64_t));
    peek_expect(heap->memory, state, at[THREAD_ID] + sizeof(uint64_t));
    peek_fetch(heap->memory);
    bool is_alone = python_word(heap, threads->runtime_addr, RUNTIME_NEWEST) ==
                    python_main_interpreter(threads, heap);
    struct python_states found = {{state}, 1};
    if (!state || !is_alone ||
        python_word(heap, state, THREAD_ID) != int_map_get(&threads->id_by_tid, inner_tid) ||
        !has_frames(heap, state)) {
        int64_t now_ns = clock_now_ns();
        int64_t searched_ns = (int64_t)int_map_get(&threads->searched_ns_by_tid, inner_tid);
        if (!is_expected && !state && searched_ns && now_ns - searched_ns < patience_ns)
            return (struct python_states){0};
        python_threads_doubt(threads, inner_tid);
        found = search(threads, heap, inner_tid, is_alone ? 1 : MOST_STATES);
        if (!found.count)
            int_map_set(&threads->searched_ns_by_tid, inner_tid, now_ns);
    }
    // Other threads come and go meanwhile.
    peek_take_failure(heap->memory);
    return found;
}

void python_threads_doubt(struct python_threads *threads, pid_t inner_tid)
{
    int_map_remove(&threads->state_by_tid, inner_tid);
    int_map_remove(&threads->id_by_tid, inner_tid);
}

static uint64_t find_active(struct python_threads *threads, struct python_heap *heap)
{
    if (!threads->threading) {
        uint64_t modules =
            python_word(heap, python_main_interpreter(threads, heap), INTERPRETER_MODULES);
        uint64_t count = python_word(heap, modules, DICT_USED);
        if (count != threads->modules_seen)
            threads->threading =
                python_find_item(heap, python_dict_items(heap, modules), "threading");
        threads->modules_seen = count;
    }
    if (!threads->threading)
        return 0;
    uint64_t active =
        python_find_item(heap, python_attributes(heap, threads->threading), "_active");
    if (!active)
        threads->threading = threads->modules_seen = 0;
    return active;
}

void python_threads_list_names(struct python_threads *threads, struct python_heap *heap,
                               struct thread_name_visitor visitor)
{
    CLEANUP(text_deinit) struct text name = {0};
    struct python_items active = python_dict_items(heap, find_active(threads, heap));
    while (python_next_item(heap, &active)) {
        uint64_t id = python_unsigned(heap, active.key);
        struct python_items attributes = python_attributes(heap, active.value);
        text_clear(&name);
        // If the entry has been taken out meanwhile, another object may lie where either was.
        if (id && python_unsigned(heap, python_find_item(heap, attributes, "_ident")) == id &&
            python_append_string(heap, python_find_item(heap, attributes, "_name"), &name) &&
            name.len && python_tid_of_id(heap, id))
            visitor.visit(visitor.context, python_tid_of_id(heap, id), name.data);
        peek_take_failure(heap->memory);
    }
}
