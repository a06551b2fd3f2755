// Percentiles of durations, to within 2%, in fixed memory. All zeros is empty.
#pragma once

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 5, HISTOGRAM_BUCKETS = 40 << HISTOGRAM_STEP_BITS };

struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
    uint64_t count;
    int64_t max_ns, total_ns;
};

void histogram_add(struct histogram *histogram, int64_t ns);
void histogram_merge(struct histogram *into, const struct histogram *from);
// The value at or below which `fraction` of them lie; NaN if there are none.
double histogram_percentile_us(const struct histogram *histogram, double fraction);
