#include "collapse/format/tracks.h"

#include "collapse/analysis/totals.h"

static uint64_t name_key(const struct thread *thread)
{
    return (uint64_t)(uint32_t)thread->key.pid << 32 | thread->key.name;
}

static int compare_counts(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

// How many tasks a name needs for a track of its own.
static uint64_t least_count(const struct int_map *counts)
{
    if (counts->count <= MOST_TASK_TRACKS)
        return 0;
    CLEANUP(vec_deinit) VEC(uint64_t) sorted = {0};
    vec_reserve(&sorted, counts->capacity);
    for (size_t i = 0; i < counts->capacity; i++)
        vec_push(&sorted, counts->entries[i].value);
    vec_sort(&sorted, compare_counts);
    return sorted.data[MOST_TASK_TRACKS] + 1;
}

struct tracks tracks_make(const struct profile *profile)
{
    static const struct thread nobody = {0};
    CLEANUP(int_map_deinit) struct int_map counts = {0};
    CLEANUP(int_map_deinit) struct int_map row_by_key = {0};
    size_t task_count = 0;
    vec_each(thread, &profile->threads) {
        if (thread->key.kind != THREAD_IS_TASK)
            continue;
        task_count++;
        int_map_set(&counts, name_key(thread), int_map_get(&counts, name_key(thread)) + 1);
    }
    uint64_t least = least_count(&counts);
    thread_id busiest = profile_busiest_thread(profile);
    struct tracks tracks = {0};
    vec_each(thread, &profile->threads) {
        bool may_share = thread->key.kind == THREAD_IS_TASK && task_count > MOST_TASK_TRACKS;
        bool is_rare = int_map_get(&counts, name_key(thread)) < least;
        uint64_t key = name_key(thread) | (is_rare ? UINT32_MAX : 0);
        size_t row = may_share ? int_map_get(&row_by_key, key) : 0;
        tracks.has_shared |= row != 0;
        if (!row) {
            vec_push(&tracks.all, (struct track){.has_many_names = may_share && is_rare});
            row = tracks.all.len;
        }
        if (may_share)
            int_map_set(&row_by_key, key, row);
        vec_push(&tracks.all.data[row - 1].members, thread);
        if (thread == &profile->threads.data[busiest])
            tracks.busiest = row - 1;
    }
    if (!tracks.all.len) {
        vec_push(&tracks.all, (struct track){0});
        vec_push(&tracks.all.data[0].members, &nobody);
    }
    return tracks;
}

void tracks_deinit(struct tracks *tracks)
{
    vec_each(track, &tracks->all)
        vec_deinit(&track->members);
    vec_deinit(&tracks->all);
}

void track_describe(struct text *out, const struct profile *profile, const struct track *track)
{
    text_printf(out, "%s (%zu tasks)",
                track->has_many_names ? "other names"
                                      : profile_text(profile, track->members.data[0]->key.name),
                track->members.len);
}
