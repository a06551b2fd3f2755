#include "pmp/runtime/hotspot/monitors.h"

#include "collapse/base/clock.h"

enum { WORD = sizeof(uint64_t), MOST_THREADS = 1 << 16 };

const struct lock_words java_lock_words[] = {{"monitor", "Java monitor", .label = "Java monitor"},
                                             {0}};

static void forget_threads(struct java_monitors *monitors)
{
    vec_deinit(&monitors->threads);
    int_map_deinit(&monitors->thread_by_tid);
    if (monitors->strangers.count > MOST_THREADS)
        int_map_deinit(&monitors->strangers);
}

void java_monitors_deinit(struct java_monitors *monitors)
{
    forget_threads(monitors);
    int_map_deinit(&monitors->strangers);
    int_map_deinit(&monitors->owner_by_monitor);
    monitors->listing = monitors->reading = 0;
}

static pid_t tid_of(const struct java_structs *structs, uint64_t thread)
{
    return (pid_t)java_get(structs, java_get(structs, thread, JAVA_THREAD_OS), JAVA_OS_THREAD_ID);
}

static void list_threads(struct java_monitors *monitors, const struct java_structs *structs)
{
    if (java_has(structs, JAVA_THREAD_ARRAY)) {
        uint64_t list = java_get(structs, 0, JAVA_THREAD_ARRAY);
        uint64_t threads = java_get(structs, list, JAVA_LIST_THREADS);
        uint32_t count = java_get(structs, list, JAVA_LIST_LENGTH);
        for (uint32_t i = 0; i < count && i < MOST_THREADS && !structs->memory->failed; i++)
            vec_push(&monitors->threads, peek_word(structs->memory, threads + (uint64_t)i * WORD));
    } else {
        for (uint64_t thread = java_get(structs, 0, JAVA_FIRST_THREAD);
             thread && monitors->threads.len < MOST_THREADS;
             thread = java_get(structs, thread, JAVA_THREAD_NEXT))
            vec_push(&monitors->threads, thread);
    }
    vec_each(thread, &monitors->threads)
        int_map_set(&monitors->thread_by_tid, tid_of(structs, *thread), *thread | !*thread);
}

static bool has_on_stack(const struct java_structs *structs, uint64_t thread, uint64_t addr)
{
    uint64_t base = java_get(structs, thread, JAVA_THREAD_STACK_BASE);
    return base - 1 - addr < (uint64_t)java_get(structs, thread, JAVA_THREAD_STACK_SIZE);
}

// From 21 a thread may list the objects that it has locked. The list's end counts from the thread.
static bool has_on_list(const struct java_structs *structs, uint64_t thread, uint64_t monitor)
{
    enum { MOST_LISTED = 8 };
    if (!java_has(structs, JAVA_THREAD_LOCKS))
        return false;
    uint64_t object =
        peek_word(structs->memory, java_get(structs, monitor, JAVA_MONITOR_OBJECT) / WORD * WORD);
    uint64_t list = thread + java_offset(structs, JAVA_THREAD_LOCKS);
    uint64_t first = list + java_offset(structs, JAVA_LOCKS_FIRST);
    uint64_t end = thread + (uint32_t)java_get(structs, list, JAVA_LOCKS_END);
    for (uint64_t at = first; at < end && at - first < MOST_LISTED * WORD; at += WORD)
        if (object && peek_word(structs->memory, at) == object)
            return true;
    return false;
}

// The owner is a thread, an address in its stack or, from 24, its number. It is 1 if the thread
// locked the object before that had a monitor.
static bool owns(const struct java_structs *structs, uint64_t thread, uint64_t monitor)
{
    enum { ANONYMOUS = 1 };
    uint64_t owner = java_get(structs, monitor, JAVA_MONITOR_OWNER);
    if (owner == ANONYMOUS)
        return has_on_list(structs, thread, monitor) ||
               (java_has(structs, JAVA_MONITOR_LOCKER) &&
                has_on_stack(structs, thread, java_get(structs, monitor, JAVA_MONITOR_LOCKER)));
    if (java_has(structs, JAVA_THREAD_NUMBER))
        return owner && owner == (uint64_t)java_get(structs, thread, JAVA_THREAD_NUMBER);
    return owner == thread || has_on_stack(structs, thread, owner);
}

// 0 if there is none.
static uint64_t find_owner(struct java_monitors *monitors, const struct java_structs *structs,
                           uint64_t monitor, pid_t likely_tid)
{
    const uint64_t none = 1;
    uint64_t owner = int_map_get(&monitors->owner_by_monitor, monitor);
    uint64_t likely = likely_tid ? int_map_get(&monitors->thread_by_tid, likely_tid) : 0;
    if (!owner && likely && owns(structs, likely, monitor) && !structs->memory->failed)
        owner = likely;
    for (size_t i = 0; !owner && i < monitors->threads.len; i++) {
        peek_take_failure(structs->memory);
        if (owns(structs, monitors->threads.data[i], monitor) && !structs->memory->failed)
            owner = monitors->threads.data[i];
    }
    int_map_set(&monitors->owner_by_monitor, monitor, owner ?: none);
    return owner == none ? 0 : owner;
}

// Threads seldom come and go, and what is taken from the list is checked. Some are never in it.
static bool list_serves(const struct java_monitors *monitors, const struct java_structs *structs,
                        struct lock_question question)
{
    uint64_t age_ns = question.reading - monitors->listing;
    if (!question.is_quick || age_ns < 50 * NS_PER_MS)
        return question.is_quick || !age_ns;
    uint64_t thread = int_map_get(&monitors->thread_by_tid, question.inner_tid);
    bool has_stranger = thread ? tid_of(structs, thread) != question.inner_tid
                               : !int_map_get(&monitors->strangers, question.inner_tid);
    return !has_stranger && !(question.known_addr && !question.likely_owner);
}

struct language_lock java_monitors_explain(struct java_monitors *monitors,
                                           const struct java_structs *structs,
                                           struct lock_question question)
{
    if (!monitors->listing || !list_serves(monitors, structs, question)) {
        forget_threads(monitors);
        list_threads(monitors, structs);
        monitors->listing = question.reading;
    }
    if (monitors->reading != question.reading)
        int_map_deinit(&monitors->owner_by_monitor);
    monitors->reading = question.reading;
    peek_take_failure(structs->memory);
    uint64_t thread = int_map_get(&monitors->thread_by_tid, question.inner_tid);
    if (!thread && monitors->listing == question.reading)
        int_map_set(&monitors->strangers, question.inner_tid, true);
    uint64_t monitor = thread ? java_get(structs, thread, JAVA_THREAD_MONITOR) : 0;
    if (!monitor || structs->memory->failed || tid_of(structs, thread) != question.inner_tid)
        return (struct language_lock){0};
    // It says that it waits for a little longer than it does.
    uint64_t owner = find_owner(monitors, structs, monitor, question.likely_owner);
    pid_t tid = owner && owner != thread ? tid_of(structs, owner) : 0;
    return (struct language_lock){java_lock_words, monitor, tid, .ignores_timeout = true};
}
