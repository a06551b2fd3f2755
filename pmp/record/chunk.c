#include "pmp/record/chunk.h"

#include "collapse/profile/copier.h"

void counts_add(struct counts *into, const struct counts *from)
{
    into->ticks += from->ticks;
    into->missed_ticks += from->missed_ticks;
    into->samples += from->samples;
    into->lost += from->lost;
    into->lost_beside_calls += from->lost_beside_calls;
    into->filtered_by_thread += from->filtered_by_thread;
    for (int i = 0; i < STATE_COUNT; i++)
        into->filtered_by_state[i] += from->filtered_by_state[i];
    for (int i = 0; i < PART_COUNT; i++)
        into->filtered_by_part[i] += from->filtered_by_part[i];
    for (int i = 0; i < STACK_END_COUNT; i++)
        into->by_end[i] += from->by_end[i];
    for (int i = 0; i < SAMPLING_EVENT_COUNT; i++)
        into->events[i] += from->events[i];
    into->threads += from->threads;
    into->new_threads += from->new_threads;
    histogram_merge(&into->hold, &from->hold);
    histogram_merge(&into->late, &from->late);
    into->overrun_ns += from->overrun_ns;
    if (from->longest_tick_ns > into->longest_tick_ns)
        into->longest_tick_ns = from->longest_tick_ns;
    into->ends_stuck |= from->ends_stuck;
}

uint64_t counts_filtered(const struct counts *counts)
{
    uint64_t total = counts->filtered_by_thread;
    for (int i = 0; i < STATE_COUNT; i++)
        total += counts->filtered_by_state[i];
    return total;
}

struct chunk *chunk_create(int64_t start_ns, struct profile *profile)
{
    struct chunk *chunk = mem_zeroed(1, sizeof(*chunk));
    chunk->profile = profile;
    chunk->start_ns = start_ns;
    return chunk;
}

void chunk_destroy(struct chunk *chunk)
{
    if (chunk)
        profile_destroy(chunk->profile);
    free(chunk);
}

void chunk_append(struct chunk *into, const struct chunk *later)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, later->profile, into->profile);
    copier_all_runs(&copier);
    counts_add(&into->counts, &later->counts);
    into->end_ns = later->end_ns;
    into->ends_period = later->ends_period;
}

void chunk_list_handles(const struct chunk *chunk, struct int_map *handles)
{
    vec_each(module, &chunk->profile->modules)
        int_map_set(handles, module->handle, true);
}

void chunk_show_frames(const struct chunk *chunk, struct frame_visitor visitor)
{
    visitor.visit(visitor.context, chunk->profile, 0, chunk->profile->frames.len);
}
