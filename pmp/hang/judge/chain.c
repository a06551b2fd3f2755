#include "pmp/hang/judge/chain.h"

static bool ends_chain(const struct judged_thread *thread)
{
    return !thread || !thread->wait.holders.len || thread->is_deadlocked;
}

static void add_holders(const struct judged_thread *waiter, struct int_map *known,
                        holder_list *links)
{
    if (ends_chain(waiter))
        return;
    vec_each(holder, &waiter->wait.holders) {
        uint64_t key = (uint64_t)holder->pid << 32 | (uint32_t)holder->tid;
        if (!int_map_get(known, key))
            vec_push(links, *holder);
        int_map_set(known, key, true);
    }
}

struct chain chain_follow(const struct judgement *judgement, const struct judged_thread *waiter)
{
    struct chain chain = {.doubt = waiter->doubt};
    CLEANUP(int_map_deinit) struct int_map known = {0};
    add_holders(waiter, &known, &chain.links);
    for (size_t i = 0; i < chain.links.len; i++)
        add_holders(judgement_thread(judgement, chain.links.data[i].tid), &known, &chain.links);
    size_t ends = 0;
    vec_each(link, &chain.links) {
        const struct judged_thread *thread = judgement_thread(judgement, link->tid);
        chain.has_timeout |= thread && thread->wait.is_timed;
        if (thread && !chain.doubt)
            chain.doubt = thread->doubt;
        if (ends_chain(thread))
            chain.end = ends++ ? NULL : link;
    }
    chain.is_circle = chain.links.len && !ends;
    return chain;
}
