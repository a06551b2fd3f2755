#include "collapse/report/table.h"

#include "collapse/analysis/units.h"
#include "collapse/base/short_name.h"
#include "collapse/base/text.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_ROWS = 25, MIN_NAME_WIDTH = 24, SHARE_WIDTH = 7 };

struct table table_for(const struct profile *profile, weight_t most, struct report_style style)
{
    struct table table = {.style = style, .unit = profile_text(profile, profile->info.unit)};
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            if (!table.decimals && weight_has_fraction(run->weight))
                table.decimals = (int)fminl(fmaxl(4 - floorl(log10l(most)), 2), 9);
    table.weight_width = snprintf(NULL, 0, "%.*Lf", table.decimals, most);
    return table;
}

size_t report_row_count(struct report_style style, size_t count)
{
    size_t limit = style.limit >= 0 ? (size_t)style.limit : style.json ? 0 : DEFAULT_ROWS;
    return limit && limit < count ? limit : count;
}

void table_put(struct table *table, enum ink ink, const char *fmt, ...)
{
    static const int codes[] = {[INK_BOLD] = 1, [INK_DIM] = 2, [INK_RED] = 31, [INK_BLUE] = 34};
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *text = mem_vprintf(fmt, args);
    va_end(args);
    if (table->style.colour && ink != INK_PLAIN)
        fprintf(table->style.out, "\033[%dm%s\033[0m", codes[ink], text);
    else
        fputs(text, table->style.out);
    table->column += (int)text_characters(text);
}

void table_put_weight(struct table *table, weight_t weight, weight_t whole)
{
    table_put(table, weight ? INK_PLAIN : INK_DIM, "  %*.*Lf %5.1Lf%%", table->weight_width,
              table->decimals, weight, whole ? 100 * weight / whole : 0);
}

void table_put_weight_heading(struct table *table, const char *heading)
{
    table_put(table, INK_DIM, "  %*s", table->weight_width + SHARE_WIDTH, heading);
}

void table_put_amount(struct table *table, enum ink ink, weight_t weight)
{
    bool is_one = weight == 1 && strcmp(table->unit, "samples") == 0;
    table_put(table, ink, "%.*Lf %s", table->decimals, weight, is_one ? "sample" : table->unit);
}

void table_put_id(struct table *table, const char *name)
{
    table_put(table, INK_DIM, "  %-8s  ", name ? function_id_of(name).text : "id");
}

static size_t room_left(const struct table *table)
{
    int room = table->style.columns - table->column;
    return !table->style.columns ? SIZE_MAX : room < MIN_NAME_WIDTH ? MIN_NAME_WIDTH : (size_t)room;
}

void table_end_with_command(struct table *table, const char *command)
{
    CLEANUP(free_ptr) char *fitted = short_text(command, room_left(table), "...");
    table_put(table, INK_PLAIN, "%s", fitted);
    table_end_line(table);
}

void table_end_with(struct table *table, enum ink ink, const char *name, const char *remark)
{
    size_t room = room_left(table);
    bool fits_remark = remark && text_characters(name) + text_characters(remark) + 2 <= room;
    CLEANUP(free_ptr) char *fitted = short_name(name, room, "...");
    table_put(table, ink, "%s", fitted);
    if (fits_remark)
        table_put(table, INK_DIM, "  %s", remark);
    table_end_line(table);
}

void table_end_line(struct table *table)
{
    putc('\n', table->style.out);
    table->column = 0;
}

void table_put_rest(struct table *table, size_t shown, size_t count)
{
    if (shown == count)
        return;
    table_put(table, INK_DIM, "  ... and %zu more; -n 0 shows all", count - shown);
    table_end_line(table);
}

struct json_writer report_json_begin(const struct profile *profile, weight_t weight, FILE *out)
{
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    json_put_number(&json, "samples", weight);
    json_put_string(&json, "unit", profile_text(profile, profile->info.unit));
    return json;
}

void report_json_end(struct json_writer *json)
{
    json_end_object(json);
    putc('\n', json->out);
}

void report_json_begin_function(struct json_writer *json, const char *name)
{
    json_begin_object(json, NULL);
    json_put_string(json, "id", function_id_of(name).text);
    json_put_string(json, "name", name);
}

void report_json_functions(struct json_writer *json, const char *key, const struct totals *totals,
                           size_t count)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++) {
        const struct function_total *function = &totals->functions.data[i];
        report_json_begin_function(json, function->name);
        json_put_number(json, "self", function->self);
        json_put_number(json, "total", function->total);
        json_end_object(json);
    }
    json_end_array(json);
}
