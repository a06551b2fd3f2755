#include "collapse/analysis/merge.h"

#include "collapse/profile/copier.h"

#include <string.h>

static bool has_samples(const struct profile *profile)
{
    vec_each(thread, &profile->threads)
        if (thread->runs.len)
            return true;
    return false;
}

struct error *profiles_check_units(const struct profile *a, const char *a_name,
                                   const struct profile *b, const char *b_name)
{
    const char *a_unit = profile_text(a, a->info.unit), *b_unit = profile_text(b, b->info.unit);
    if (strcmp(a_unit, b_unit) == 0 || !has_samples(a) || !has_samples(b))
        return NULL;
    return error_new("%s is in %s and %s is in %s, which cannot be combined", a_name, a_unit,
                     b_name, b_unit);
}

// Times that are centuries apart pile up at the end instead of overflowing.
static int64_t add_ns(int64_t a, int64_t b)
{
    const int64_t most = INT64_MAX / 2;
    __int128_t sum = (__int128_t)a + b;
    return sum > most ? most : sum < -most ? -most : (int64_t)sum;
}

static void forget_times(struct merger *merger)
{
    CLEANUP(profile_destroy_at_exit) struct profile *timed = merger->sum;
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, timed, merger->sum = profile_create());
    copier_info(&copier);
    merger->sum->info.has_times = false;
    copier_all_runs(&copier);
}

// Decides what the sum can still claim to know.
static void merge_traits(struct merger *merger, struct copier *copier, const char *name,
                         struct notes *notes)
{
    struct profile_info *sum = &merger->sum->info, added = copier->from->info;
    if (!has_samples(merger->sum)) {
        sum->unit = copier_string(copier, added.unit);
        sum->interval_ns = added.interval_ns;
        sum->has_times = added.has_times;
        sum->has_cpu = added.has_cpu;
        sum->has_holders = added.has_holders;
        merger->first_name = name;
    } else if (profile_has_tasks(merger->sum) != profile_has_tasks(copier->from)) {
        notes_add(notes, "%s is of %ss and %s is of %ss, so the same work may count twice",
                  merger->first_name, profile_thread_noun(merger->sum), name,
                  profile_thread_noun(copier->from));
    }
    if (sum->interval_ns && added.interval_ns && sum->interval_ns != added.interval_ns &&
        profile_counts_samples(merger->sum))
        notes_add(notes, "%s and %s were sampled at different rates, so the faster weighs more",
                  merger->first_name, name);
    if (sum->interval_ns != added.interval_ns)
        sum->interval_ns = 0;
    sum->has_cpu &= added.has_cpu;
    sum->has_states |= added.has_states;
    sum->has_parts |= added.has_parts;
    sum->has_waits |= added.has_waits;
    sum->has_holders &= added.has_holders;
}

// Returns where on the sum's timeline the added profile starts.
static int64_t merge_accounts(struct merger *merger, const struct profile_info *added)
{
    struct profile_info *sum = &merger->sum->info;
    int64_t start_ns = sum->start_unix_ns && added->start_unix_ns
                           ? add_ns(added->start_unix_ns, -sum->start_unix_ns)
                           : sum->duration_ns;
    if (start_ns < merger->earliest_ns)
        merger->earliest_ns = start_ns;
    if (add_ns(start_ns, added->duration_ns) > sum->duration_ns)
        sum->duration_ns = add_ns(start_ns, added->duration_ns);
    sum->ticks += added->ticks;
    sum->missed_ticks += added->missed_ticks;
    sum->lost += added->lost;
    sum->filtered += added->filtered;
    return start_ns;
}

static struct run shifted(struct run run, int64_t by_ns)
{
    run.start_ns = add_ns(run.start_ns, by_ns);
    run.end_ns = add_ns(run.end_ns, by_ns);
    return run;
}

struct error *merger_add(struct merger *merger, struct profile *profile, const char *name,
                         struct notes *notes)
{
    if (!merger->count++) {
        merger->sum = profile;
        merger->first_name = name;
        return NULL;
    }
    CLEANUP(profile_destroy_at_exit) struct profile *added = profile;
    TRY(profiles_check_units(merger->sum, merger->first_name, added, name));
    int64_t start_ns = merge_accounts(merger, &added->info);
    if (!has_samples(added))
        return NULL;
    if (merger->sum->info.has_times && !added->info.has_times)
        forget_times(merger);

    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, added, merger->sum);
    merge_traits(merger, &copier, name, notes);
    vec_each(thread, &added->threads) {
        thread_id copy = copier_thread(&copier, thread);
        vec_each(run, &thread->runs)
            profile_add_run(merger->sum, copy, shifted(copier_run(&copier, *run), start_ns));
    }
    return NULL;
}

struct profile *merger_finish(struct merger *merger)
{
    struct profile *sum = merger->sum;
    merger->sum = NULL;
    if (merger->count == 1)
        return sum;
    sum->info.start_unix_ns += merger->earliest_ns;
    sum->info.duration_ns = add_ns(sum->info.duration_ns, -merger->earliest_ns);
    vec_each(thread, &sum->threads)
        vec_each(run, &thread->runs)
            *run = shifted(*run, sum->info.has_times ? -merger->earliest_ns : 0);
    profile_sort_runs(sum);
    return sum;
}

void merger_deinit(struct merger *merger)
{
    profile_destroy(merger->sum);
}
