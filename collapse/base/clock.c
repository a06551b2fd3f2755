#include "collapse/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int64_t ns;
} units[] = {
    {"", NS_PER_S},          {"ns", 1},
    {"us", NS_PER_US},       {"ms", NS_PER_MS},
    {"s", NS_PER_S},         {"m", 60 * NS_PER_S},
    {"min", 60 * NS_PER_S},  {"h", 3600 * NS_PER_S},
    {"d", 86400 * NS_PER_S},
};

struct error *duration_parse(const char *text, bool needs_unit, int64_t *ns)
{
    const double ten_years_ns = 10 * 366 * 86400e9;
    size_t digits = strspn(text, "0123456789.");
    char *unit;
    double number = strtod(text, &unit);
    if (digits && unit == text + digits) {
        if (needs_unit && !*unit)
            return error_usage("'%s' needs a unit, as in %sms", text, text);
        for (size_t i = 0; i < ARRAY_LEN(units); i++) {
            if (strcmp(unit, units[i].name) != 0)
                continue;
            if (number * units[i].ns > ten_years_ns)
                return error_usage("'%s' is too long a time", text);
            *ns = llround(number * units[i].ns);
            return NULL;
        }
    }
    return error_usage("'%s' is not a time; write it like %s500ms, 2m or 1h", text,
                       needs_unit ? "" : "30, 1.5, ");
}
