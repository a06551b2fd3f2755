#include "collapse/analysis/units.h"

#include "collapse/base/clock.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    int64_t ns;
} time_units[] = {
    {"seconds", NS_PER_S},
    {"milliseconds", NS_PER_MS},
    {"microseconds", NS_PER_US},
    {"nanoseconds", 1},
};

int64_t unit_ns(const struct profile *profile)
{
    for (size_t i = 0; i < ARRAY_LEN(time_units); i++)
        if (strcmp(time_units[i].name, profile_text(profile, profile->info.unit)) == 0)
            return time_units[i].ns;
    return 0;
}

static const char *unit_name_of_ns(int64_t ns)
{
    for (size_t i = 0; i < ARRAY_LEN(time_units); i++)
        if (time_units[i].ns == ns)
            return time_units[i].name;
    return NULL;
}

bool weight_has_fraction(weight_t weight)
{
    return fabsl(weight - rintl(weight)) > 1e-6L * fminl(weight, 1);
}

static bool has_fractions(const struct profile *profile, weight_t scale)
{
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            if (weight_has_fraction(run->weight * scale))
                return true;
    return false;
}

struct rounder rounder_for(const struct profile *profile, const char **unit)
{
    struct rounder rounder = {.scale = 1};
    int64_t ns = unit_ns(profile);
    for (; ns > 1 && has_fractions(profile, rounder.scale); ns /= 1000)
        rounder.scale *= 1000;
    *unit = unit_name_of_ns(ns) ?: profile_text(profile, profile->info.unit);
    return rounder;
}

weight_t rounder_next(struct rounder *rounder, weight_t weight)
{
    weight *= rounder->scale;
    weight_t whole = rintl(weight);
    rounder->carry += weight - whole;
    int step = (rounder->carry >= 0.5L) - (rounder->carry < -0.5L);
    rounder->carry -= step;
    return whole + step;
}
