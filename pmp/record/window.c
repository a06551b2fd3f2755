#include "pmp/record/window.h"

#include "collapse/base/clock.h"
#include "collapse/profile/copier.h"

#include <string.h>

// Chunks are never cut exactly on time.
static size_t first_within(const struct window *window, int64_t span_ns)
{
    const int64_t leeway_ns = NS_PER_S / 4;
    int64_t from_ns = (*vec_last(&window->chunks))->end_ns - span_ns - leeway_ns;
    size_t first = window->chunks.len - 1;
    while (first > 0 && (!span_ns || window->chunks.data[first - 1]->start_ns >= from_ns))
        first--;
    return first;
}

static void forget_first(struct window *window, size_t count)
{
    struct chunk **chunks = window->chunks.data;
    for (size_t i = 0; i < count; i++)
        chunk_destroy(chunks[i]);
    window->chunks.len -= count;
    if (count)
        memmove(chunks, chunks + count, window->chunks.len * sizeof(*chunks));
}

static struct profile *named_copy(const struct window *window, const struct chunk *chunk)
{
    return window->config.name(window->config.context, chunk->profile);
}

void window_add(struct window *window, struct chunk *chunk)
{
    if (!window->config.span_ns && window->chunks.len) {
        chunk_append(window->chunks.data[0], chunk);
        chunk_destroy(chunk);
        return;
    }
    vec_push(&window->chunks, chunk);
    if (!window->config.span_ns)
        return;
    struct profile *named = named_copy(window, chunk);
    profile_destroy(chunk->profile);
    chunk->profile = named;
    forget_first(window, first_within(window, window->config.span_ns));
}

void window_clear(struct window *window)
{
    forget_first(window, window->chunks.len);
    vec_deinit(&window->chunks);
}

void window_show_frames(const struct window *window, struct frame_visitor visitor)
{
    if (!window->config.span_ns && window->chunks.len)
        chunk_show_frames(window->chunks.data[0], visitor);
}

void window_list_handles(const struct window *window, struct int_map *handles)
{
    if (!window->config.span_ns && window->chunks.len)
        chunk_list_handles(window->chunks.data[0], handles);
}

static void write_counts(struct chunk *chunk, int64_t recording_unix_ns)
{
    struct profile_info *info = &chunk->profile->info;
    info->start_unix_ns = recording_unix_ns + chunk->start_ns;
    info->duration_ns = chunk->end_ns - chunk->start_ns;
    info->ticks = chunk->counts.ticks;
    info->missed_ticks = chunk->counts.missed_ticks;
    info->lost = chunk->counts.lost;
    info->filtered = counts_filtered(&chunk->counts);
}

// The first tick may belong to an interval that began just before the chunk. Anything earlier is a
// tick whose thread answered only after its own chunk had been cut; it is put at the very start.
static void count_times_from_start(struct chunk *chunk)
{
    struct profile *profile = chunk->profile;
    int64_t interval_ns = profile->info.interval_ns;
    int64_t origin_ns = chunk->start_ns / interval_ns * interval_ns;
    profile_sort_runs(profile);
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            run->start_ns = run->start_ns > origin_ns ? run->start_ns - origin_ns : 0;
            run->end_ns = run->end_ns > origin_ns ? run->end_ns - origin_ns : 1;
        }
    }
}

struct chunk *window_recent(const struct window *window, int64_t span_ns)
{
    if (!window->chunks.len)
        return chunk_create(0, profile_create());
    size_t first = first_within(window, span_ns);
    const struct chunk *oldest = window->chunks.data[first];
    struct chunk *recent = mem_copy(oldest, sizeof(*oldest));
    recent->profile =
        window->config.span_ns ? profile_copy(oldest->profile) : named_copy(window, oldest);
    for (size_t i = first + 1; i < window->chunks.len; i++)
        chunk_append(recent, window->chunks.data[i]);
    write_counts(recent, window->start_unix_ns);
    count_times_from_start(recent);
    return recent;
}
