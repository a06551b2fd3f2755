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
        string_id row = strings_intern(names, function->name, strlen(function->name));
        if (row > comparison->functions.len)
            vec_push(&comparison->functions, (struct function_change){.name = function->name});
        struct change *by = comparison->functions.data[row - 1].by;
        *(is_after ? &by[MEASURE_SELF].after : &by[MEASURE_SELF].before) = function->self;
        *(is_after ? &by[MEASURE_TOTAL].after : &by[MEASURE_TOTAL].before) = function->total;
    }
    return totals.weight;
}

// The test of two proportions, with Yates's correction, without which a few samples seem to prove
// too much.
static void judge(const struct comparison *comparison, struct change *change)
{
    weight_t before = comparison->before, after = comparison->after;
    weight_t difference =
        (after ? change->after / after : 0) - (before ? change->before / before : 0);
    change->points = fabsl(difference) < 1e-15L ? 0 : (double)(100 * difference);
    if (!comparison->knows_error)
        return;
    weight_t pooled = (change->before + change->after) / (before + after);
    weight_t spread = 1 / before + 1 / after;
    change->within_error =
        fabsl(difference) - spread / 2 <= Z_95 * sqrtl(fmaxl(pooled * (1 - pooled), 0) * spread);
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
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            judge(&comparison, &function->by[measure]);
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
