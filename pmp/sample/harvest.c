#include "pmp/sample/harvest.h"

#include "collapse/profile/copier.h"

void counts_add(struct counts *into, const struct counts *from)
{
    into->ticks += from->ticks;
    into->missed_ticks += from->missed_ticks;
    into->samples += from->samples;
    into->lost += from->lost;
    into->filtered_by_thread += from->filtered_by_thread;
    for (int i = 0; i < STATE_COUNT; i++)
        into->filtered_by_state[i] += from->filtered_by_state[i];
    for (int i = 0; i < STACK_END_COUNT; i++)
        into->by_end[i] += from->by_end[i];
    into->threads += from->threads;
    into->new_threads += from->new_threads;
    histogram_merge(&into->hold, &from->hold);
    histogram_merge(&into->late, &from->late);
}

uint64_t counts_filtered(const struct counts *counts)
{
    uint64_t total = counts->filtered_by_thread;
    for (int i = 0; i < STATE_COUNT; i++)
        total += counts->filtered_by_state[i];
    return total;
}

void harvest_destroy(struct harvest *harvest)
{
    if (harvest)
        profile_destroy(harvest->profile);
    free(harvest);
}

void harvest_append(struct harvest **into, struct harvest *later)
{
    if (!*into) {
        *into = later;
        return;
    }
    struct copier copier;
    copier_init(&copier, later->profile, (*into)->profile);
    copier_all_runs(&copier);
    copier_deinit(&copier);
    counts_add(&(*into)->counts, &later->counts);
    (*into)->end_ns = later->end_ns;
    (*into)->ends_period = later->ends_period;
    harvest_destroy(later);
}
