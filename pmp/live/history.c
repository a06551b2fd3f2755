#include "pmp/live/history.h"

#include "collapse/base/clock.h"
#include "collapse/profile/copier.h"

#include <string.h>

// Slices are cut about once a second, and never exactly.
static size_t first_within(const struct history *history, int seconds)
{
    int64_t from_ns = vec_last(&history->slices)->end_ns - seconds * NS_PER_S - NS_PER_S / 4;
    size_t first = history->slices.len - 1;
    while (first > 0 && history->slices.data[first - 1].start_ns >= from_ns)
        first--;
    return first;
}

void history_add(struct history *history, const struct harvest *harvest, struct profile *named)
{
    named->info.ticks = harvest->counts.ticks;
    named->info.missed_ticks = harvest->counts.missed_ticks;
    named->info.lost = harvest->counts.lost;
    named->info.filtered = counts_filtered(&harvest->counts);
    vec_push(&history->slices, (struct slice){named, harvest->start_ns, harvest->end_ns});

    struct slice *slices = history->slices.data;
    size_t expired = first_within(history, HISTORY_SECONDS);
    for (size_t i = 0; i < expired; i++)
        profile_destroy(slices[i].profile);
    history->slices.len -= expired;
    memmove(slices, slices + expired, history->slices.len * sizeof(*slices));
}

static void append(struct profile *sum, const struct profile *part)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, part, sum);
    struct profile_info so_far = sum->info;
    copier_info(&copier);
    copier_all_runs(&copier);
    sum->info.ticks += so_far.ticks;
    sum->info.missed_ticks += so_far.missed_ticks;
    sum->info.lost += so_far.lost;
    sum->info.filtered += so_far.filtered;
}

// A tick that waited for its stack is older than the slice that brings it.
static void count_times_from(struct profile *profile, int64_t origin_ns)
{
    profile_sort_runs(profile);
    vec_each(thread, &profile->threads)
        if (thread->runs.data[0].start_ns < origin_ns)
            origin_ns = thread->runs.data[0].start_ns;
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            run->start_ns -= origin_ns;
            run->end_ns -= origin_ns;
        }
    }
}

struct profile *history_recent(const struct history *history, int seconds)
{
    struct profile *sum = profile_create();
    if (!history->slices.len)
        return sum;
    const struct slice *first = &history->slices.data[first_within(history, seconds)];
    const struct slice *last = vec_last(&history->slices);
    for (const struct slice *slice = first; slice <= last; slice++)
        append(sum, slice->profile);
    sum->info.start_unix_ns = history->start_unix_ns + first->start_ns;
    sum->info.duration_ns = last->end_ns - first->start_ns;
    count_times_from(sum, first->start_ns);
    return sum;
}

void history_deinit(struct history *history)
{
    vec_each(slice, &history->slices)
        profile_destroy(slice->profile);
    vec_deinit(&history->slices);
}
