#include "pmp/record/histogram.h"

#include <math.h>

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

// Each doubling is cut into equal steps.
void histogram_add(struct histogram *histogram, int64_t ns)
{
    uint64_t value = ns > 0 ? ns : 0;
    int shift = value < STEPS ? 0 : 63 - __builtin_clzll(value) - HISTOGRAM_STEP_BITS;
    uint64_t bucket = (uint64_t)shift * STEPS + (value >> shift);
    histogram->buckets[bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1]++;
    histogram->count++;
    histogram->total_ns += (int64_t)value;
    histogram->max_ns = ns > histogram->max_ns ? ns : histogram->max_ns;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
        into->buckets[i] += from->buckets[i];
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->max_ns = from->max_ns > into->max_ns ? from->max_ns : into->max_ns;
}

double histogram_percentile_us(const struct histogram *histogram, double fraction)
{
    if (!histogram->count)
        return NAN;
    double rank = ceil(fraction * (double)histogram->count);
    uint64_t seen = 0;
    int bucket = 0;
    while ((double)(seen += histogram->buckets[bucket]) < rank)
        bucket++;
    int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    double middle_ns = ldexp(bucket - shift * STEPS + 0.5, shift),
           max_ns = (double)histogram->max_ns;
    return (rank >= (double)histogram->count ? max_ns : fmin(middle_ns, max_ns)) / 1000;
}
