#include "collapse/analysis/absences.h"

#include "collapse/analysis/resting_places.h"

#include <string.h>

struct scan {
    const struct stretch_search *search;
    const struct thread *thread;
    const struct resting_place *rest;
    place_id *places; // for each run; 0 while it rests
    place_id wanted;  // by is_alike
    // By depth, the calls that the thread is in, and the run since which.
    VEC(struct open_call {
        place_id place;
        size_t first;
    }) open;
    stretch_list candidates;
};

// A stack with another root is a task's that the thread runs, and others could run in its place.
static void place_runs(struct scan *scan)
{
    const struct places *places = &scan->search->places;
    place_id root = places->all.data[scan->rest->place].root;
    for (size_t i = 0; i < scan->thread->runs.len; i++) {
        const struct run *run = &scan->thread->runs.data[i];
        place_id place = places->by_stack[run->stack];
        bool is_away = (places->all.data[place].root == root ||
                        (place_is_truncated(places, place) && run->state == STATE_RUNNING)) &&
                       !run_is_at_rest(scan->search->profile, places, scan->rest, run);
        scan->places[i] = is_away ? place : 0;
    }
}

static bool leads_to_rest(const struct scan *scan, place_id place)
{
    return place != scan->rest->place &&
           place_is_within(&scan->search->places, scan->rest->place, place);
}

// A truncated stack is taken to lie within the calls that the stacks on both sides of it share.
static void bridge_truncated(struct scan *scan)
{
    const struct places *places = &scan->search->places;
    size_t last = 0;
    for (size_t i = 1; i < scan->thread->runs.len; i++) {
        if (scan->places[i] && place_is_truncated(places, scan->places[i]))
            continue;
        place_id shared =
            i > last + 1 ? places_shared(places, scan->places[last], scan->places[i]) : 0;
        while (!leads_to_rest(scan, shared) && ++last < i)
            scan->places[last] = shared;
        last = i;
    }
}

static bool is_alike(const void *context, size_t run)
{
    const struct scan *scan = context;
    return place_is_within(&scan->search->places, scan->places[run], scan->wanted);
}

// A sleep that lies no deeper than the resting place may be the loop's own pace.
static bool is_asleep_at_work(const struct scan *scan, const struct stretch *stretch)
{
    const struct place *all = scan->search->places.all.data;
    return all[stretch->place].own_depth > all[scan->rest->place].own_depth &&
           stretch_is_one_sleep(scan->search->profile, stretch);
}

// The calls end innermost first. Of those that began together, the innermost is the least usual.
static void close_calls(struct scan *scan, size_t depth, size_t end)
{
    for (size_t last_first = SIZE_MAX; scan->open.len > depth;) {
        struct open_call call = scan->open.data[--scan->open.len];
        if (call.first == last_first || leads_to_rest(scan, call.place))
            continue;
        last_first = call.first;
        struct stretch stretch = stretch_of(scan->thread, call.first, end, STALL_AWAY);
        if (stretch.end_ns - stretch.start_ns < scan->search->over_ns)
            continue;
        stretch.place = scan->wanted = call.place;
        stretch.rest = scan->rest->stack;
        stretch.cause = hash_u64(call.place);
        struct chance chance = stretch_chance(&stretch, is_alike, scan);
        stretch.is_stall = chance_is_negligible(chance) || is_asleep_at_work(scan, &stretch);
        stretch.log_chance = chance.log;
        vec_push(&scan->candidates, stretch);
    }
}

static void follow_calls(struct scan *scan)
{
    const struct place *all = scan->search->places.all.data;
    vec_reserve(&scan->open, 1);
    for (size_t i = 0; i < scan->thread->runs.len; i++) {
        if (i && !run_follows_on(scan->search->profile, &scan->thread->runs.data[i]))
            close_calls(scan, 0, i);
        place_id shared = scan->places[i];
        while (shared && (all[shared].depth > scan->open.len ||
                          scan->open.data[all[shared].depth - 1].place != shared))
            shared = all[shared].parent;
        close_calls(scan, all[shared].depth, i);
        vec_reserve(&scan->open, all[scan->places[i]].depth);
        scan->open.len = all[scan->places[i]].depth;
        for (place_id at = scan->places[i]; at != shared; at = all[at].parent)
            scan->open.data[all[at].depth - 1] = (struct open_call){at, i};
    }
    close_calls(scan, 0, scan->thread->runs.len);
}

// Before its first rest a thread is starting, and after its last it may be ending, or have moved on
// to another loop.
static bool interrupts_rest(const struct scan *scan, const struct stretch *stretch,
                            size_t first_rest, size_t last_rest)
{
    const struct profile *profile = scan->search->profile;
    if (stretch->first < first_rest || stretch->end <= last_rest)
        return stretch->first > first_rest;
    weight_t all = 0, awaiting_work = 0;
    uint64_t wakes = 0;
    for (size_t i = stretch->first; i < stretch->end; i++) {
        const struct run *run = &scan->thread->runs.data[i];
        enum awaited_kind kind = run_awaited(profile, run)->kind;
        all += run->weight;
        wakes += run->wakes;
        awaiting_work += kind == AWAITS_EVENTS || kind == AWAITS_INPUT ? run->weight : 0;
    }
    return stretch->end_ns + scan->search->over_ns > profile->info.duration_ns &&
           (2 * awaiting_work < all || scan->rest->returns >= ENOUGH_RETURNS + wakes);
}

static int compare_chances(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return COMPARE(b->is_stall, a->is_stall) ?: COMPARE(a->log_chance, b->log_chance) ?: COMPARE(a->first, b->first);
}

// Calls lie within one another, and the stall is the one that chance explains least. Returns how
// many long absences there are, usual ones included.
static size_t choose(struct scan *scan, stretch_list *found)
{
    size_t count = scan->thread->runs.len, first_rest = 0, last_rest = count - 1, absences = 0;
    while (first_rest < last_rest && scan->places[first_rest])
        first_rest++;
    while (last_rest > first_rest && scan->places[last_rest])
        last_rest--;
    CLEANUP(free_ptr) bool *is_taken = mem_zeroed(count, sizeof(bool));
    vec_sort(&scan->candidates, compare_chances);
    vec_each(stretch, &scan->candidates) {
        size_t len = stretch->end - stretch->first;
        if (memchr(is_taken + stretch->first, true, len))
            continue;
        memset(is_taken + stretch->first, true, len);
        absences++;
        if (stretch->is_stall && interrupts_rest(scan, stretch, first_rest, last_rest))
            vec_push(found, *stretch);
    }
    return absences;
}

static size_t scan_thread(const struct stretch_search *search, const struct thread *thread,
                          const struct resting_place *rest, stretch_list *found)
{
    CLEANUP(free_ptr) place_id *places = mem_zeroed(thread->runs.len, sizeof(*places));
    struct scan scan = {search, thread, rest, .places = places};
    place_runs(&scan);
    bridge_truncated(&scan);
    follow_calls(&scan);
    size_t absences = choose(&scan, found);
    vec_deinit(&scan.open);
    vec_deinit(&scan.candidates);
    return absences;
}

// While an event loop is away, all its clients wait. A pool's long jobs may be just its work.
void absences_find(const struct stretch_search *search, stretch_list *found)
{
    const struct profile *profile = search->profile;
    CLEANUP(resting_places_deinit)
    struct resting_places rests = resting_places_of(profile, &search->places);
    CLEANUP(free_ptr) size_t *absences = mem_zeroed(rests.all.len, sizeof(*absences));
    CLEANUP(vec_deinit) stretch_list own = {0};
    for (thread_id id = 0; id < profile->threads.len; id++) {
        const struct resting_place *rest = resting_place_of(&rests, id);
        const struct thread *thread = &profile->threads.data[id];
        if (rest && !thread->keeps_house)
            absences[rest - rests.all.data] += scan_thread(search, thread, rest, &own);
    }
    vec_each(stretch, &own) {
        const struct resting_place *rest =
            resting_place_of(&rests, stretch->thread - profile->threads.data);
        if (rest->kind == AWAITS_EVENTS ||
            rest->returns >= ENOUGH_RETURNS * absences[rest - rests.all.data])
            vec_push(found, *stretch);
    }
}
