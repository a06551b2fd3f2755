#include "pmp/hang/chain.h"

#include "pmp/hang/phrase.h"

enum { MOST_LINES = 8 };

typedef VEC(struct holder) holder_list;

// Everyone that the waiter depends on, nearest first; itself too, if the chain leads back to it.
static void gather(const struct hang *hang, const struct hang_thread *waiter, holder_list *links)
{
    CLEANUP(int_map_deinit) struct int_map seen = {0};
    for (size_t next = 0;; waiter = roster_find(hang, links->data[next++])) {
        for (size_t i = 0; waiter && i < waiter->wait.holders.len; i++) {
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
    if (thread)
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

static void tell_end(struct text *out, const struct hang *hang, const holder_list *links)
{
    const struct holder *head = NULL;
    size_t heads = 0;
    vec_each(link, links) {
        const struct hang_thread *thread = roster_find(hang, *link);
        if (!thread || !thread->wait.holders.len) {
            head = link;
            heads++;
        }
    }
    if (heads == 1) {
        text_printf(out, "\nThe chain ends at ");
        phrase_holder(out, hang, *head, true);
        text_printf(out, ", which ");
        tell_doing(out, hang, *head);
        text_printf(out, ".");
    } else if (!heads) {
        text_printf(out, "\nThese waits form a circle, but %s.",
                    has_timed_link(hang, links) ? "one of them has a timeout"
                                                : "it is not proven that nothing else can end one");
    }
}

void chain_tell(struct text *out, const struct hang *hang, const struct hang_thread *waiter,
                size_t count, struct int_map *told)
{
    CLEANUP(vec_deinit) holder_list links = {0};
    gather(hang, waiter, &links);
    vec_each(link, &links)
        int_map_set(told, link->tid, true);
    const struct hang_thread *first = roster_find(hang, waiter->wait.holders.data[0]);
    bool is_short = links.len == 1 && !(first && first->wait.holders.len);
    phrase_doing(out, hang, waiter, count, is_short);
    if (is_short) {
        text_printf(out, ", which ");
        tell_doing(out, hang, waiter->wait.holders.data[0]);
        text_printf(out, ".\n");
        return;
    }
    text_printf(out, ".");
    size_t lines = 0;
    vec_each(link, &links) {
        if (link->tid == waiter->tid || ++lines > MOST_LINES)
            continue;
        text_printf(out, "\n  ");
        phrase_holder(out, hang, *link, true);
        text_printf(out, " ");
        tell_doing(out, hang, *link);
    }
    if (lines > MOST_LINES)
        text_printf(out, "\n  and %zu more", lines - MOST_LINES);
    tell_end(out, hang, &links);
    text_printf(out, "\n");
}
