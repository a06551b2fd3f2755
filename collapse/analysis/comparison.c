#include "collapse/analysis/comparison.h"

#include "collapse/analysis/totals.h"

#include <math.h>
#include <string.h>

// The two-sided 95% point of the normal distribution.
#define Z_95 1.96

static weight_t add_side(struct comparison *comparison, struct strings *names,
                         const struct profile *profile, bool is_after)
{
    CLEANUP(free_ptr) weight_t *weights = stack_weights(profile, 0);
    CLEANUP(totals_deinit) struct totals totals = totals_compute(profile, weights);
    vec_each(function, &totals.functions) {
        size_t index = strings_intern(names, function->name, strlen(function->name)) - 1;
        if (index >= comparison->functions.len)
            vec_push(&comparison->functions, (struct function_change){.name = function->name});
        struct change *by = comparison->functions.data[index].by;
        *(is_after ? &by[MEASURE_SELF].after : &by[MEASURE_SELF].before) = function->self;
        *(is_after ? &by[MEASURE_TOTAL].after : &by[MEASURE_TOTAL].before) = function->total;
    }
    return totals.weight;
}

// The test of two proportions, with Yates's correction, without which a few samples seem to prove
// too much.
struct change change_between(weight_t before, weight_t after, weight_t before_sum,
                             weight_t after_sum, bool knows_error)
{
    weight_t difference =
        (after_sum ? after / after_sum : 0) - (before_sum ? before / before_sum : 0);
    struct change change = {before, after,
                            fabsl(difference) < 1e-15L ? 0 : (double)(100 * difference), false};
    if (!knows_error)
        return change;
    weight_t pooled = (before + after) / (before_sum + after_sum);
    weight_t spread = 1 / before_sum + 1 / after_sum;
    change.within_error =
        fabsl(difference) - spread / 2 <= Z_95 * sqrtl(fmaxl(pooled * (1 - pooled), 0) * spread);
    return change;
}

struct comparison comparison_of(const struct profile *before, const struct profile *after)
{
    struct comparison comparison = {0};
    CLEANUP(strings_deinit) struct strings names = {0};
    comparison.before = add_side(&comparison, &names, before, false);
    comparison.after = add_side(&comparison, &names, after, true);
    comparison.knows_error =
        profile_counts_samples(before) && comparison.before && comparison.after;
    vec_each(function, &comparison.functions)
        for (struct change *by = function->by; by < function->by + MEASURE_COUNT; by++)
            *by = change_between(by->before, by->after, comparison.before, comparison.after,
                                 comparison.knows_error);
    return comparison;
}

void comparison_deinit(struct comparison *comparison)
{
    vec_deinit(&comparison->functions);
}

static int compare_changes(const void *left, const void *right, void *context)
{
    const struct function_change *a = left, *b = right;
    enum measure first = *(enum measure *)context, second = !first;
    return COMPARE(fabs(b->by[first].points), fabs(a->by[first].points))
               ?: COMPARE(fabs(b->by[second].points), fabs(a->by[second].points))
               ?: strcmp(a->name, b->name);
}

void comparison_sort(struct comparison *comparison, enum measure measure)
{
    if (comparison->functions.len)
        qsort_r(comparison->functions.data, comparison->functions.len,
                sizeof(struct function_change), compare_changes, &measure);
}
