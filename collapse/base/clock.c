#include "collapse/base/clock.h"

#include <math.h>
#include <stdio.h>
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

static const int64_t day_ns = 24 * NS_PER_S * 60 * 60;

// Returns the rest of the text, or NULL.
static const char *parse_offset(const char *text, long *offset_s)
{
    struct tm zone = {0};
    const char *rest = *text ? strptime(text, "%z", &zone) : text;
    *offset_s = *text ? zone.tm_gmtoff : *offset_s;
    return rest;
}

struct error *moment_parse(const char *text, long *offset_s, struct moment *moment)
{
    *moment = (struct moment){0};
    if (!strchr(text, ':'))
        return duration_parse(text, false, &moment->ns);
    enum { EPOCH_YEAR = 70, LAST_YEAR = 300 };
    struct tm time = {.tm_year = EPOCH_YEAR, .tm_mday = 1};
    bool has_date = strchr(text, 'T');
    const char *rest = strptime(text, has_date ? "%Y-%m-%dT%H:%M" : "%H:%M", &time);
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", &time);
    if (rest && *rest == '.')
        for (int64_t unit_ns = NS_PER_S / 10; *++rest >= '0' && *rest <= '9'; unit_ns /= 10)
            moment->ns += (*rest - '0') * unit_ns;
    rest = rest ? parse_offset(rest, offset_s) : NULL;
    if (!rest || *rest || time.tm_year < EPOCH_YEAR || time.tm_year > LAST_YEAR)
        return error_usage("'%s' is not a time of day; write it like 09:08:17 or 10:08:17+01:00",
                           text);
    moment->ns += (timegm(&time) - *offset_s) * NS_PER_S;
    moment->base = has_date ? FROM_EPOCH : FROM_MIDNIGHT;
    return NULL;
}

bool moment_may_follow(struct moment later, struct moment earlier)
{
    if (later.base != earlier.base)
        return true;
    int64_t ahead_ns =
        later.base == FROM_MIDNIGHT ? (later.ns - earlier.ns + 3 * day_ns) % day_ns : 0;
    return later.ns > earlier.ns || (ahead_ns && ahead_ns < day_ns / 2);
}

int64_t moment_since(struct moment moment, int64_t start_unix_ns, int64_t duration_ns)
{
    if (moment.base == FROM_START)
        return moment.ns;
    if (moment.base == FROM_EPOCH)
        return moment.ns - start_unix_ns;
    int64_t next_ns = ((moment.ns - start_unix_ns % day_ns) % day_ns + day_ns) % day_ns;
    return next_ns - duration_ns > day_ns - next_ns ? next_ns - day_ns : next_ns;
}

static struct time_text format_time(const char *format, int64_t unix_ns)
{
    struct time_text result;
    time_t seconds = unix_ns / NS_PER_S;
    strftime(result.text, sizeof(result.text), format, gmtime_r(&seconds, &(struct tm){0}));
    return result;
}

struct time_text time_of_day(int64_t unix_ns)
{
    return format_time("%H:%M:%S", unix_ns);
}

struct time_text time_with_date(int64_t unix_ns)
{
    struct time_text result = format_time("%Y-%m-%dT%H:%M:%S", unix_ns);
    size_t len = strlen(result.text);
    snprintf(result.text + len, sizeof(result.text) - len, ".%03dZ",
             (int)(unix_ns % NS_PER_S / NS_PER_MS));
    return result;
}
