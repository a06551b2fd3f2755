#include "collapse/analysis/stretch.h"

#include "collapse/base/clock.h"

#include <math.h>

struct stretch stretch_of(const struct thread *thread, size_t first, size_t end,
                          enum stall_kind kind)
{
    return (struct stretch){thread,
                            first,
                            end,
                            thread->runs.data[first].start_ns,
                            thread->runs.data[end - 1].end_ns,
                            .kind = kind};
}

// A filter leaves gaps too, in which the thread did something else.
bool run_follows_on(const struct profile *profile, const struct run *run)
{
    // On a crowded machine pmp rests for over 100 ms after one hold of --stop-all.
    const int64_t longest_gap_ns = 250 * NS_PER_MS;
    int64_t gap_ns = run->start_ns - run[-1].end_ns;
    return gap_ns <= (profile->info.filtered ? 0 : longest_gap_ns);
}

// A wait takes CPU time on the tick on which it begins, and that can show on the next as well.
bool stretch_is_one_sleep(const struct profile *profile, const struct stretch *stretch)
{
    enum { MOST_WAKES = 3 };
    weight_t samples = 0, wakes = 0;
    for (size_t i = stretch->first; i < stretch->end; i++) {
        const struct run *run = &stretch->thread->runs.data[i];
        if (run->state == STATE_RUNNING)
            return false;
        samples += run->weight;
        wakes += run->wakes;
    }
    return profile->info.has_holders && profile->info.has_cpu && wakes <= MOST_WAKES &&
           2 * wakes < samples;
}

struct side {
    double samples, alike;
};

static struct side weigh_side(const struct thread *thread, size_t from, int step, double wanted,
                              bool (*is_alike)(const void *, size_t), const void *context)
{
    struct side side = {0};
    for (size_t i = from; i < thread->runs.len && side.samples < wanted; i += step) {
        double weight = fmin((double)thread->runs.data[i].weight, wanted - side.samples);
        side.samples += weight;
        side.alike += is_alike(context, i) ? weight : 0;
    }
    return side;
}

// Laplace's rule of succession, for `count` samples in a row.
static double log_chance_after(struct side side, double count)
{
    return lgamma(side.alike + 1 + count) - lgamma(side.alike + 1) -
           (lgamma(side.samples + 2 + count) - lgamma(side.samples + 2));
}

// A load may begin or end at the stretch, so the side that is more like it decides.
struct chance stretch_chance(const struct stretch *stretch,
                             bool (*is_alike)(const void *context, size_t run), const void *context)
{
    enum { FEWEST_BESIDE = 10 };
    double count = 0;
    // A thread may lose its CPU at the same call on every round, and is then found there for long.
    for (size_t i = stretch->first; i < stretch->end; i++) {
        const struct run *run = &stretch->thread->runs.data[i];
        count += run->part == PART_QUEUED ? 0 : (double)run->weight;
    }
    if (!count)
        return (struct chance){0};
    // The shorter it is, the more samples it takes to show that it is unusual.
    double wanted = fmax(count, 2000 / (count * count));
    struct side before =
        weigh_side(stretch->thread, stretch->first - 1, -1, wanted, is_alike, context);
    struct side after = weigh_side(stretch->thread, stretch->end, 1, wanted, is_alike, context);
    struct side both = {before.samples + after.samples, before.alike + after.alike};
    struct chance chance = {log_chance_after(both, count), both.samples < FEWEST_BESIDE};
    if (before.alike)
        chance.log = fmax(chance.log, log_chance_after(before, count));
    if (after.alike)
        chance.log = fmax(chance.log, log_chance_after(after, count));
    return chance;
}

bool chance_is_negligible(struct chance chance)
{
    return !chance.is_unknown && chance.log < log(1e-7);
}
