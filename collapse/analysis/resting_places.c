#include "collapse/analysis/resting_places.h"

#include <sys/param.h>

static bool may_rest(const struct profile *profile, const struct run *run)
{
    enum awaited_kind kind = run_awaited(profile, run)->kind;
    return run->state == STATE_SLEEPING && run->stack &&
           (kind == AWAITS_EVENTS || kind == AWAITS_INPUT || kind == AWAITS_TIME);
}

static uint64_t key_of(const struct places *places, const struct run *run)
{
    return (uint64_t)places->by_stack[run->stack] << 32 | places->entry_by_stack[run->stack];
}

static void count_returns(struct resting_places *rests, struct int_map *rows,
                          const struct profile *profile, const struct places *places,
                          const struct thread *thread)
{
    enum { WAKES_OF_ARRIVAL = 2 };
    CLEANUP(int_map_deinit) struct int_map visited = {0};
    vec_each(run, &thread->runs) {
        if (!may_rest(profile, run))
            continue;
        uint64_t key = key_of(places, run);
        if (!int_map_get(rows, key)) {
            vec_push(&rests->all, (struct resting_place){run->stack, places->by_stack[run->stack],
                                                         places->entry_by_stack[run->stack],
                                                         .kind = run_awaited(profile, run)->kind});
            int_map_set(rows, key, rests->all.len);
        }
        bool has_come = run > thread->runs.data && key_of(places, run - 1) != key;
        uint32_t returns = run->wakes ?: has_come;
        // The first arrival ends work that began before the profile, and may have been long.
        if (has_come && !int_map_get(&visited, key))
            returns -= MIN(returns, WAKES_OF_ARRIVAL);
        int_map_set(&visited, key, true);
        rests->all.data[int_map_get(rows, key) - 1].returns += returns;
    }
}

// Work is called from where a thread waits for it, so the waits within the work lie deeper.
static bool is_likelier(const struct places *places, const struct resting_place *a,
                        const struct resting_place *b)
{
    const struct place *at_a = &places->all.data[a->place], *at_b = &places->all.data[b->place];
    return (COMPARE(place_is_truncated(places, b->place), place_is_truncated(places, a->place))
                ?: COMPARE(at_b->own_depth, at_a->own_depth)
                ?: COMPARE(a->kind == AWAITS_EVENTS, b->kind == AWAITS_EVENTS)
                ?: COMPARE(a->returns, b->returns)) > 0;
}

static uint32_t least_depth_of_input(const struct profile *profile, const struct places *places,
                                     const struct thread *thread)
{
    uint32_t least = UINT32_MAX;
    vec_each(run, &thread->runs) {
        place_id place = places->by_stack[run->stack];
        if (may_rest(profile, run) && run_awaited(profile, run)->kind == AWAITS_INPUT &&
            !place_is_truncated(places, place))
            least = MIN(least, places->all.data[place].own_depth);
    }
    return least;
}

// An event loop may wait for long with nothing to do, so it need not have been seen to come back.
// Any other wait that lies deeper than one for input is part of the work, however often it recurs.
static uint32_t choose(const struct resting_places *rests, const struct int_map *rows,
                       const struct profile *profile, const struct places *places,
                       const struct thread *thread)
{
    const struct resting_place *best = NULL;
    uint32_t deepest = least_depth_of_input(profile, places, thread);
    vec_each(run, &thread->runs) {
        if (!may_rest(profile, run))
            continue;
        const struct resting_place *rest =
            &rests->all.data[int_map_get(rows, key_of(places, run)) - 1];
        bool is_habit =
            rest->returns >= ENOUGH_RETURNS && places->all.data[rest->place].own_depth <= deepest;
        if ((rest->kind == AWAITS_EVENTS || is_habit) && (!best || is_likelier(places, rest, best)))
            best = rest;
    }
    return best ? best - rests->all.data + 1 : 0;
}

struct resting_places resting_places_of(const struct profile *profile, const struct places *places)
{
    struct resting_places rests = {.by_thread = mem_zeroed(profile->threads.len, sizeof(uint32_t))};
    CLEANUP(int_map_deinit) struct int_map rows = {0};
    vec_reserve(&rests.all, 1);
    for (thread_id id = 0; id < profile->threads.len; id++)
        count_returns(&rests, &rows, profile, places, &profile->threads.data[id]);
    for (thread_id id = 0; id < profile->threads.len; id++)
        rests.by_thread[id] = choose(&rests, &rows, profile, places, &profile->threads.data[id]);
    return rests;
}

void resting_places_deinit(struct resting_places *rests)
{
    vec_deinit(&rests->all);
    free(rests->by_thread);
}

const struct resting_place *resting_place_of(const struct resting_places *rests, thread_id thread)
{
    return rests->by_thread[thread] ? &rests->all.data[rests->by_thread[thread] - 1] : NULL;
}

bool run_is_at_rest(const struct profile *profile, const struct places *places,
                    const struct resting_place *rest, const struct run *run)
{
    place_id place = places->by_stack[run->stack];
    if (place == rest->place && places->entry_by_stack[run->stack] == rest->entry)
        return true;
    if (!may_rest(profile, run) || run_awaited(profile, run)->kind == AWAITS_TIME)
        return false;
    uint32_t depth = places->all.data[place].own_depth,
             rest_depth = places->all.data[rest->place].own_depth;
    bool is_nearer_loop = rest->kind == AWAITS_EVENTS && depth == rest_depth &&
                          run_awaited(profile, run)->kind != AWAITS_EVENTS;
    return depth <= rest_depth && !is_nearer_loop;
}
