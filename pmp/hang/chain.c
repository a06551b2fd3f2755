#include "pmp/hang/chain.h"

#include "pmp/hang/phrase.h"

enum { MOST_LINES = 8 };

typedef VEC(struct holder) holder_list;

static bool ends_chain(const struct hang_thread *thread)
{
    return !thread || !thread->wait.holders.len || thread->is_deadlocked;
}

// Everyone that the waiter depends on, nearest first; itself too, if the chain leads back to it.
static void gather(const struct hang *hang, const struct hang_thread *waiter, holder_list *links)
{
    CLEANUP(int_map_deinit) struct int_map seen = {0};
    for (size_t next = 0;; waiter = roster_find(hang, links->data[next++])) {
        for (size_t i = 0; !ends_chain(waiter) && i < waiter->wait.holders.len; i++) {
            struct holder holder = waiter->wait.holders.data[i];
            uint64_t key = (uint64_t)holder.pid << 32 | (uint32_t)holder.tid;
            if (!int_map_get(&seen, key))
                vec_push(links, holder);
            int_map_set(&seen, key, true);
        }
        if (next == links->len)
            return;
    }
}

static void tell_doing(struct text *out, const struct hang *hang, struct holder holder)
{
    const struct hang_thread *thread = roster_find(hang, holder);
    const struct hang_process *process = (void *)int_map_get(&hang->process_by_pid, holder.pid);
    if (thread && thread->is_deadlocked)
        text_printf(out, "is deadlocked");
    else if (thread && thread->wait.is_over && wait_traits[thread->wait.kind].is_lock)
        text_printf(out, "has just got a lock that it waited for");
    else if (thread)
        phrase_doing(out, hang, thread, 1, false);
    else if (!process || process->is_zombie || holder.tid)
        text_printf(out, "has exited");
    else if (process->is_target)
        text_printf(out, "has %ld threads", process->thread_count);
    else
        text_printf(out, "has %ld threads (see pmp dump -p %d)", process->thread_count, holder.pid);
}

static bool has_timed_link(const struct hang *hang, const holder_list *links)
{
    vec_each(link, links) {
        const struct hang_thread *thread = roster_find(hang, *link);
        if (thread && thread->wait.is_timed)
            return true;
    }
    return false;
}

// NULL unless the chain has exactly one end.
static const struct holder *find_head(const struct hang *hang, const holder_list *links,
                                      bool *is_circle)
{
    const struct holder *head = NULL;
    size_t heads = 0;
    vec_each(link, links) {
        if (ends_chain(roster_find(hang, *link))) {
            head = link;
            heads++;
        }
    }
    *is_circle = !heads;
    return heads == 1 ? head : NULL;
}

static void tell_links(struct text *out, const struct hang *hang, const holder_list *links,
                       const struct holder *head, pid_t waiter)
{
    size_t lines = 0;
    vec_each(link, links) {
        if (link == head || link->tid == waiter || ++lines > MOST_LINES)
            continue;
        text_printf(out, "  ");
        phrase_holder(out, hang, *link, true);
        text_printf(out, " ");
        tell_doing(out, hang, *link);
        text_printf(out, "\n");
    }
    if (lines > MOST_LINES)
        text_printf(out, "  and %zu more\n", lines - MOST_LINES);
}

void chain_tell(struct text *out, const struct hang *hang, const struct hang_thread *waiter,
                size_t count, struct int_map *told)
{
    CLEANUP(vec_deinit) holder_list links = {0};
    gather(hang, waiter, &links);
    vec_each(link, &links)
        int_map_set(told, link->tid, true);
    bool is_circle;
    const struct holder *head = find_head(hang, &links, &is_circle);
    // The head is the answer, so it comes before the links that lead to it.
    bool is_long = head && links.len > 1;
    if (is_long) {
        text_printf(out, "wait%s behind ", count == 1 ? "s" : "");
        phrase_holder(out, hang, *head, true);
    } else {
        phrase_doing(out, hang, waiter, count, head);
    }
    if (head) {
        text_printf(out, ", which ");
        tell_doing(out, hang, *head);
    }
    text_printf(out, ".\n");
    if (is_long) {
        text_printf(out, "  ");
        phrase_subject(out, hang, waiter, count);
        phrase_doing(out, hang, waiter, count, false);
        text_printf(out, "\n");
    }
    tell_links(out, hang, &links, head, waiter->tid);
    if (is_circle)
        text_printf(out, "These waits form a circle, but %s.\n",
                    has_timed_link(hang, &links)
                        ? "one of them has a timeout"
                        : "it is not proven that nothing else can end one");
}
