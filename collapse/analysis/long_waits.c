#include "collapse/analysis/long_waits.h"

// STALL_AWAY stands for none of the kinds that are looked for here.
static enum stall_kind kind_of(const struct profile *profile, const struct run *run)
{
    enum awaited_kind awaited = run_awaited(profile, run)->kind;
    return run->state == STATE_STOPPED ? STALL_STOPPED
           : awaited == AWAITS_THAW    ? STALL_FROZEN
           : awaited == AWAITS_LOCK    ? STALL_LOCK
           : run->state == STATE_DISK  ? STALL_DISK
                                       : STALL_AWAY;
}

struct scan {
    const struct stretch_search *search;
    const struct thread *thread;
    // For each run, the wait that it is part of: itself, one before it, or NULL.
    const struct run **waits;
    const struct run *example;
};

static bool are_one_wait(const struct stretch_search *search, const struct run *a,
                         const struct run *b)
{
    const struct profile *profile = search->profile;
    enum stall_kind kind = kind_of(profile, a);
    uint64_t address = run_awaited(profile, a)->address;
    return kind == kind_of(profile, b) &&
           (kind == STALL_STOPPED || kind == STALL_FROZEN ||
            search->places.by_stack[a->stack] == search->places.by_stack[b->stack] ||
            (address && address == run_awaited(profile, b)->address));
}

// Some waiters wake now and then, only to try the lock again.
static bool may_be_retrying(const struct places *places, const struct run *wait,
                            const struct run *run)
{
    place_id place = places->by_stack[run->stack];
    return run->state == STATE_RUNNING &&
           (place_is_truncated(places, place) ||
            (place == places->by_stack[wait->stack] &&
             places->entry_by_stack[run->stack] == places->entry_by_stack[wait->stack]));
}

static void mark_waits(struct scan *scan)
{
    const struct stretch_search *search = scan->search;
    const struct run *runs = scan->thread->runs.data, *last = NULL;
    for (size_t i = 0; i < scan->thread->runs.len; i++) {
        if (kind_of(search->profile, &runs[i]) == STALL_AWAY) {
            last = last && may_be_retrying(&search->places, last, &runs[i]) ? last : NULL;
            continue;
        }
        if (last && kind_of(search->profile, last) == STALL_LOCK &&
            are_one_wait(search, last, &runs[i]))
            for (size_t between = last - runs + 1; between < i; between++)
                scan->waits[between] = last;
        scan->waits[i] = last = &runs[i];
    }
}

static bool is_alike(const void *context, size_t run)
{
    const struct scan *scan = context;
    return scan->waits[run] && are_one_wait(scan->search, scan->example, scan->waits[run]);
}

struct evidence {
    const struct run *example; // the run that knows most of its lock
    weight_t samples;
    bool has_many_holders;
};

static struct evidence weigh(const struct profile *profile, const struct stretch *stretch)
{
    const struct run *runs = stretch->thread->runs.data;
    struct evidence seen = {.example = &runs[stretch->first]};
    for (const struct run *run = seen.example; run < runs + stretch->end; run++) {
        const struct awaited *own = run_awaited(profile, run),
                             *best = run_awaited(profile, seen.example);
        seen.samples += run->weight;
        seen.has_many_holders |=
            own->holder_pid && best->holder_pid &&
            (own->holder_pid != best->holder_pid || own->holder_tid != best->holder_tid);
        if (run->state != STATE_RUNNING && (COMPARE(!best->holder_pid, !own->holder_pid)
                                                ?: COMPARE(run->weight, seen.example->weight)) > 0)
            seen.example = run;
    }
    return seen;
}

static uint64_t cause_of(const struct scan *scan, enum stall_kind kind)
{
    const struct awaited *awaited = run_awaited(scan->search->profile, scan->example);
    int32_t pid = scan->thread->key.pid;
    bool is_foreign = awaited->holder_pid && awaited->holder_pid != pid;
    uint64_t parts[3] = {kind};
    if (kind == STALL_STOPPED || kind == STALL_FROZEN) {
        parts[1] = pid;
    } else if (kind == STALL_LOCK && (awaited->address || awaited->object)) {
        // A lock that processes share may lie at a different address in each.
        parts[1] = awaited->address && !is_foreign ? awaited->address : awaited->object;
        parts[2] = is_foreign || awaited->address ? awaited->holder_pid ?: pid : 0;
    } else {
        parts[1] = kind == STALL_LOCK ? scan->search->places.by_stack[scan->example->stack] : 0;
        parts[2] = pid;
    }
    return hash_bytes(parts, sizeof(parts));
}

static void judge(struct scan *scan, size_t first, size_t end, stretch_list *found)
{
    const struct profile *profile = scan->search->profile;
    struct stretch stretch =
        stretch_of(scan->thread, first, end, kind_of(profile, scan->waits[first]));
    bool is_long = stretch.end_ns - stretch.start_ns >= scan->search->over_ns;
    struct evidence seen = weigh(profile, &stretch);
    if (!is_long && (stretch.kind != STALL_LOCK || seen.samples < 2))
        return;
    scan->example = seen.example;
    stretch.cause = cause_of(scan, stretch.kind);
    stretch.is_stall = is_long && (stretch.kind == STALL_STOPPED || stretch.kind == STALL_FROZEN ||
                                   stretch_is_one_sleep(profile, &stretch));
    if (is_long && !stretch.is_stall) {
        struct chance chance = stretch_chance(&stretch, is_alike, scan);
        bool has_one_holder =
            run_awaited(profile, seen.example)->holder_pid && !seen.has_many_holders;
        stretch.is_stall = chance_is_negligible(chance) || (chance.is_unknown && has_one_holder);
    }
    vec_push(found, stretch);
}

static void scan_thread(const struct stretch_search *search, const struct thread *thread,
                        stretch_list *found)
{
    CLEANUP(free_ptr) const struct run **waits = mem_zeroed(thread->runs.len, sizeof(*waits));
    struct scan scan = {search, thread, waits, NULL};
    mark_waits(&scan);
    for (size_t first = 0, end; first < thread->runs.len; first = end) {
        for (end = first + 1; waits[first] && end < thread->runs.len && waits[end]; end++)
            if (!run_follows_on(search->profile, &thread->runs.data[end]) ||
                !are_one_wait(search, waits[end - 1], waits[end]))
                break;
        if (waits[first])
            judge(&scan, first, end, found);
    }
}

void long_waits_find(const struct stretch_search *search, stretch_list *found)
{
    vec_each(thread, &search->profile->threads)
        scan_thread(search, thread, found);
}
