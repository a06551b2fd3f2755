#include "collapse/analysis/stalls.h"

#include "collapse/analysis/absences.h"
#include "collapse/analysis/holders.h"
#include "collapse/analysis/long_waits.h"
#include "collapse/base/clock.h"

#include <sys/param.h>

static bool has_what_it_takes(const struct profile *profile)
{
    return profile->info.has_times && profile->info.has_states && profile->info.has_waits &&
           profile_counts_samples(profile);
}

struct error *stalls_check(const struct profile *profile)
{
    return has_what_it_takes(profile)
               ? NULL
               : error_new("stalls are found by the times and the waits of samples, and this "
                           "profile lacks those; record with -o run.json");
}

int64_t stalls_over_ns(const struct profile *profile, int64_t chosen_ns)
{
    return chosen_ns ?: profile->info.over_ns ?: DEFAULT_OVER_NS;
}

void stalls_deinit(stall_list *stalls)
{
    vec_each(stall, stalls)
        vec_deinit(&stall->threads);
    vec_deinit(stalls);
}

// Weights by a key, and the heaviest of them.
struct vote {
    struct int_map weights;
    const struct run *winner;
    uint64_t most;
};

static void vote_add(struct vote *vote, uint64_t key, const struct run *run)
{
    uint64_t weight = int_map_get(&vote->weights, key) + (run->end_ns - run->start_ns) + 1;
    int_map_set(&vote->weights, key, weight);
    if (weight > vote->most)
        *vote = (struct vote){vote->weights, run, weight};
}

static void vote_deinit(struct vote *vote)
{
    int_map_deinit(&vote->weights);
}

static uint64_t doing_key(const struct profile *profile, const struct run *run)
{
    const struct awaited *awaited = run_awaited(profile, run);
    return hash_u64((uint64_t)awaited->noun << 32 | awaited->object) + run->state * PART_COUNT +
           (run->part == PART_QUEUED);
}

static uint64_t holder_key(const struct awaited *awaited)
{
    return (uint64_t)awaited->holder_pid << 32 | (uint32_t)awaited->holder_tid;
}

struct holding {
    struct stack_tally stacks;
    const struct thread *thread;
};

static void add_held_part(void *context, const struct held_part *part)
{
    struct holding *holding = context;
    if (!part->holding || part->is_refuted)
        return;
    holding->thread = part->holder;
    stack_tally_add(&holding->stacks, part->holding->stack, part->waiting.weight);
}

typedef VEC(const struct run *) run_list;

static struct stall_holder find_holder(struct holder_index *index, const run_list *waits)
{
    const struct profile *profile = index->profile;
    CLEANUP(vote_deinit) struct vote holders = {0};
    vec_each(run, waits)
        if (run_awaited(profile, *run)->holder_pid)
            vote_add(&holders, holder_key(run_awaited(profile, *run)), *run);
    if (!holders.winner)
        return (struct stall_holder){0};
    const struct awaited *chosen = run_awaited(profile, holders.winner);
    struct holding holding = {0};
    vec_each(run, waits)
        if (holder_key(run_awaited(profile, *run)) == holder_key(chosen))
            holder_index_split(index, *run, add_held_part, &holding);
    struct stall_holder holder = {
        .pid = chosen->holder_pid,
        .tid = holding.thread ? (int32_t)holding.thread->key.tid : chosen->holder_tid,
        .name = holding.thread ? profile_text(profile, holding.thread->key.name)
                               : holder_index_name(index, chosen),
        .thread = holding.thread,
        .stack = stack_tally_usual(&holding.stacks, profile),
        .others = holders.weights.count - 1,
        .is_inferred = chosen->is_inferred,
    };
    stack_tally_deinit(&holding.stacks);
    return holder;
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread *a = *(const struct thread *const *)left,
                        *b = *(const struct thread *const *)right;
    return COMPARE(a->key.pid, b->key.pid) ?: COMPARE(a->key.tid, b->key.tid);
}

// Fills in a stall that has its kind and its times.
static void describe(struct stall *stall, struct holder_index *index, const stretch_list *members)
{
    const struct profile *profile = index->profile;
    CLEANUP(int_map_deinit) struct int_map listed = {0};
    CLEANUP(stack_tally_deinit) struct stack_tally stacks = {0};
    CLEANUP(vote_deinit) struct vote doing = {0};
    CLEANUP(vec_deinit) run_list runs = {0};
    vec_each(member, members) {
        if (!int_map_get(&listed, thread_identity(member->thread->key)))
            vec_push(&stall->threads, member->thread);
        int_map_set(&listed, thread_identity(member->thread->key), true);
        stall->rest = member->rest;
        for (size_t i = member->first; i < member->end; i++) {
            const struct run *run = &member->thread->runs.data[i];
            if (stall->kind == STALL_LOCK && run->state == STATE_RUNNING)
                continue;
            vec_push(&runs, run);
            stack_tally_add(&stacks, run->stack, run->weight);
            vote_add(&doing, doing_key(profile, run), run);
        }
    }
    vec_sort(&stall->threads, compare_threads);
    stall->stack = stack_tally_usual(&stacks, profile);
    stall->awaited = profile->awaited.data;
    if (!doing.winner)
        return;
    stall->state = doing.winner->state;
    stall->part = doing.winner->part;
    stall->awaited = run_awaited(profile, doing.winner);
    size_t kept = 0;
    vec_each(run, &runs)
        if (run_awaited(profile, *run)->noun == stall->awaited->noun)
            runs.data[kept++] = *run;
    runs.len = kept;
    stall->holder = find_holder(index, &runs);
}

static int compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return COMPARE(a->cause, b->cause) ?: COMPARE(b->is_stall, a->is_stall)
                                       ?: COMPARE(a->start_ns, b->start_ns);
}

// All have one cause, and the stalls among them come first.
static void group(const struct stretch *all, size_t count, struct holder_index *index,
                  stall_list *stalls)
{
    const struct profile_info *info = &index->profile->info;
    const int64_t leeway_ns = 2 * info->interval_ns;
    // A lock may pass from one waiter to the next, but a thread that has come back ends an absence.
    const int64_t gap_ns = all->kind == STALL_AWAY ? 0 : leeway_ns;
    size_t first_short = 0;
    while (first_short < count && all[first_short].is_stall)
        first_short++;
    CLEANUP(vec_deinit) stretch_list members = {0};
    for (size_t i = 0, next_short = first_short; i < first_short;) {
        struct stall stall = {all[i].kind, all[i].start_ns, .end_ns = all[i].end_ns};
        for (members.len = 0; i < first_short && all[i].start_ns <= stall.end_ns + gap_ns; i++) {
            stall.end_ns = MAX(stall.end_ns, all[i].end_ns);
            vec_push(&members, all[i]);
        }
        for (; next_short < count && all[next_short].start_ns < stall.end_ns; next_short++)
            if (all[next_short].end_ns > stall.start_ns)
                vec_push(&members, all[next_short]);
        stall.is_ongoing = stall.end_ns + leeway_ns >= info->duration_ns;
        describe(&stall, index, &members);
        vec_push(stalls, stall);
    }
}

bool stall_holds_up(const struct stall *stall, int32_t pid, int64_t tid)
{
    const struct thread *thread = &(struct thread){.key = {tid, .pid = pid}};
    return bsearch(&thread, stall->threads.data, stall->threads.len, sizeof(thread),
                   compare_threads);
}

static bool stall_has_thread(const struct stall *stall, int32_t pid, int64_t tid)
{
    return (stall->holder.pid == pid && stall->holder.tid == tid) ||
           stall_holds_up(stall, pid, tid);
}

// A thread that waits in a stall, or is its holder, has no second one for the same time.
static bool is_told_already(const stall_list *stalls, const struct stretch *stretch)
{
    vec_each(stall, stalls) {
        int64_t shared_ns =
            MIN(stall->end_ns, stretch->end_ns) - MAX(stall->start_ns, stretch->start_ns);
        if (2 * shared_ns > stretch->end_ns - stretch->start_ns &&
            stall_has_thread(stall, stretch->thread->key.pid, stretch->thread->key.tid))
            return true;
    }
    return false;
}

static void add_kind(const stretch_list *stretches, enum stall_kind kind,
                     struct holder_index *index, stall_list *stalls)
{
    CLEANUP(vec_deinit) stretch_list chosen = {0};
    vec_each(stretch, stretches)
        if (stretch->kind == kind && (kind < STALL_DISK || !is_told_already(stalls, stretch)))
            vec_push(&chosen, *stretch);
    vec_sort(&chosen, compare_stretches);
    for (size_t first = 0, end; first < chosen.len; first = end) {
        for (end = first; end < chosen.len && chosen.data[end].cause == chosen.data[first].cause;)
            end++;
        group(chosen.data + first, end - first, index, stalls);
    }
}

static int compare_stalls(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns) ?: compare_threads(a->threads.data, b->threads.data);
}

stall_list stalls_find(const struct profile *profile, int64_t chosen_over_ns)
{
    stall_list stalls = {0};
    if (!has_what_it_takes(profile))
        return stalls;
    struct stretch_search search = {profile, places_of(profile),
                                    stalls_over_ns(profile, chosen_over_ns)};
    CLEANUP(vec_deinit) stretch_list stretches = {0};
    long_waits_find(&search, &stretches);
    absences_find(&search, &stretches);
    places_deinit(&search.places);
    CLEANUP(holder_index_deinit) struct holder_index index = {.profile = profile};
    for (enum stall_kind kind = STALL_STOPPED; kind <= STALL_AWAY; kind++)
        add_kind(&stretches, kind, &index, &stalls);
    vec_sort(&stalls, compare_stalls);
    return stalls;
}

static bool has_sample_in(const struct stall *stall, const struct profile *chosen)
{
    vec_each(thread, &chosen->threads) {
        size_t before = vec_count_up_to(&thread->runs, start_ns, stall->end_ns - 1);
        if (before && thread->runs.data[before - 1].end_ns > stall->start_ns &&
            stall_has_thread(stall, thread->key.pid, thread->key.tid))
            return true;
    }
    return false;
}

void stalls_keep_chosen(stall_list *stalls, const struct profile *profile,
                        const struct selection *selection)
{
    if (!stalls->len || selection_keeps_all(selection))
        return;
    CLEANUP(profile_destroy_at_exit) struct profile *chosen = profile_select(profile, selection);
    size_t kept = 0;
    vec_each(stall, stalls) {
        if (has_sample_in(stall, chosen))
            stalls->data[kept++] = *stall;
        else
            vec_deinit(&stall->threads);
    }
    stalls->len = kept;
}
