#include "pmp/runtime/python/task_list.h"

enum { WORD = sizeof(uint64_t), MOST_TASKS = 1 << 22, TRIES = 4 };

void python_task_list_deinit(struct python_task_list *list)
{
    vec_deinit(&list->tasks);
}

static void find_weak_set(struct python_task_list *list, const struct python_threads *threads,
                          struct python_heap *heap)
{
    uint64_t modules =
        python_word(heap, python_main_interpreter(threads, heap), INTERPRETER_MODULES);
    uint64_t count = python_word(heap, modules, DICT_USED);
    if (list->weak_set || count == list->modules_seen)
        return;
    uint64_t module = python_find_item(heap, python_dict_items(heap, modules), "asyncio.tasks");
    list->weak_set = python_find_item(heap, python_attributes(heap, module),
                                      heap->layout.minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
    list->eager_set = python_find_item(heap, python_attributes(heap, module), "_eager_tasks");
    list->current_by_loop =
        python_find_item(heap, python_attributes(heap, module), "_current_tasks");
    list->modules_seen = module || heap->memory->failed ? 0 : count;
}

// Each entry is a task, or a weak reference to one, and a hash. A set that grows moves to another
// table.
static bool read_set(struct python_task_list *list, struct python_heap *heap, uint64_t set)
{
    const struct target *target = heap->memory->target;
    peek_start(heap->memory, target);
    uint64_t table = python_word(heap, set, SET_TABLE), mask = python_word(heap, set, SET_MASK);
    if (mask >= 4 * MOST_TASKS || !python_is_a(heap, set, "set"))
        return false;
    CLEANUP(free_ptr) uint64_t *entries = mem_resize(NULL, mask + 1, 2 * WORD);
    bool is_read = target_read_all(target, table, entries, (mask + 1) * 2 * WORD);
    peek_start(heap->memory, target);
    if (!is_read || python_word(heap, set, SET_TABLE) != table ||
        python_word(heap, set, SET_MASK) != mask)
        return false;
    for (uint64_t i = 0; i <= mask; i++)
        if (entries[2 * i] && entries[2 * i + 1] != UINT64_MAX)
            vec_push(&list->tasks, set == list->eager_set
                                       ? entries[2 * i]
                                       : python_word(heap, entries[2 * i], WEAK_TARGET));
    return true;
}

struct ring_search {
    struct python_task_list *list;
    struct python_heap *heap;
    bool has_failed;
};

struct link {
    uint64_t next, previous;
};

static struct link read_link(const struct python_heap *heap, uint64_t addr)
{
    struct link link = {0};
    target_read(heap->memory->target, addr, &link, sizeof(link));
    return link;
}

// A task that ends is taken out. If that was the one in hand, the walk goes back one.
static void read_ring(struct ring_search *search, uint64_t head)
{
    enum { MOST_SETBACKS = 1 << 12 };
    struct python_task_list *list = search->list;
    size_t first = list->tasks.len, setbacks = 0;
    uint64_t at = head, next = read_link(search->heap, head).next;
    while (next != head && (next || at != head)) {
        struct link link = read_link(search->heap, next);
        if (link.previous == at && link.next) {
            vec_push(&list->tasks, at = next);
            next = link.next;
        } else {
            list->tasks.len -= list->tasks.len > first;
            at = list->tasks.len > first ? *vec_last(&list->tasks) : head;
            next = read_link(search->heap, at).next;
            setbacks++;
        }
        if (setbacks > MOST_SETBACKS || list->tasks.len > MOST_TASKS) {
            search->has_failed = true;
            return;
        }
    }
}

static void read_threads_ring(void *context, uint64_t state)
{
    struct ring_search *search = context;
    read_ring(search, state + search->heap->layout.at[THREAD_TASKS]);
}

// It gets the tasks of a thread that has ended.
static void read_interpreters_ring(void *context, uint64_t interpreter)
{
    struct ring_search *search = context;
    read_ring(search, interpreter + search->heap->layout.at[INTERPRETER_TASKS]);
}

static bool read_rings(struct python_task_list *list, const struct python_threads *threads,
                       struct python_heap *heap)
{
    enum { LARGEST_TASK = 256 };
    struct ring_search search = {list, .heap = heap};
    python_each_state(threads, heap, (struct python_visitor){read_threads_ring, &search});
    python_each_interpreter(threads, heap,
                            (struct python_visitor){read_interpreters_ring, &search});
    // The structure of a task is in no header.
    for (uint64_t back = WORD; list->tasks.len && !list->link_offset && back <= LARGEST_TASK;
         back += WORD)
        if (python_is_task(heap, list->tasks.data[0] - back))
            list->link_offset = back;
    vec_each(task, &list->tasks)
        *task -= list->link_offset;
    return !search.has_failed;
}

bool python_task_list_read(struct python_task_list *list, const struct python_threads *threads,
                           struct python_heap *heap)
{
    list->tasks.len = 0;
    // Where there are rings, the set has only the tasks that are written in Python.
    if (heap->layout.at[THREAD_TASKS] && !read_rings(list, threads, heap))
        return false;
    peek_take_failure(heap->memory);
    find_weak_set(list, threads, heap);
    if (!list->weak_set)
        return true;
    uint64_t set = python_find_item(heap, python_attributes(heap, list->weak_set), "data");
    for (int try = 0; try < TRIES; try++)
        if ((!list->eager_set || read_set(list, heap, list->eager_set)) &&
            read_set(list, heap, set))
            return true;
    return false;
}

struct current_search {
    const struct python_heap *heap;
    struct python_visitor visitor;
};

static void visit_current(void *context, uint64_t state)
{
    const struct current_search *search = context;
    search->visitor.visit(search->visitor.context,
                          python_word(search->heap, state, THREAD_CURRENT_TASK));
}

void python_task_list_each_current(struct python_task_list *list,
                                   const struct python_threads *threads, struct python_heap *heap,
                                   struct python_visitor visitor)
{
    if (heap->layout.at[THREAD_CURRENT_TASK]) {
        struct current_search search = {heap, visitor};
        python_each_state(threads, heap, (struct python_visitor){visit_current, &search});
    }
    find_weak_set(list, threads, heap);
    struct python_items current = python_dict_items(heap, list->current_by_loop);
    while (python_next_item(heap, &current))
        visitor.visit(visitor.context, current.value);
}
