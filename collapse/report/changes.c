// pmp diff: the functions whose share changed most.
#include "collapse/analysis/comparison.h"
#include "collapse/report/table.h"

#include <math.h>

static const char *const measure_names[MEASURE_COUNT] = {"self", "total"};

static void print_changes(struct table *table, struct comparison *comparison, enum measure measure)
{
    comparison_sort(comparison, measure);
    size_t count = 0;
    vec_each(function, &comparison->functions)
        count += function->by[measure].points != 0;
    table_end_line(table);
    if (!count) {
        table_put(table, INK_PLAIN, "No function's %s share changed.", measure_names[measure]);
        table_end_line(table);
        return;
    }
    table_put(table, INK_DIM, "%8s  ", "change");
    table_put_weight_heading(table, "before");
    table_put_weight_heading(table, "after");
    table_put_id(table, NULL);
    table_put(table, INK_DIM, "function, by %s", measure_names[measure]);
    table_end_line(table);
    size_t shown = report_row_count(table->style, count);
    for (size_t i = 0; i < shown; i++) {
        const struct function_change *function = &comparison->functions.data[i];
        const struct change *change = &function->by[measure];
        enum ink ink = change->within_error ? INK_DIM : change->points > 0 ? INK_RED : INK_BLUE;
        table_put(table, ink, "%+8.1f %c", change->points, change->within_error ? '~' : ' ');
        table_put_weight(table, change->before, comparison->before);
        table_put_weight(table, change->after, comparison->after);
        table_put_id(table, function->name);
        table_end_with(table, INK_PLAIN, function->name, NULL);
    }
    table_put_rest(table, shown, count);
}

static void print_diff(const struct profile *before, const struct profile *after,
                       struct comparison *comparison, struct report_style style)
{
    weight_t most = fmaxl(comparison->before, comparison->after);
    struct table table = table_for(before, most, style), other = table_for(after, most, style);
    if (other.decimals > table.decimals || !comparison->before)
        table = other;
    table_put_amount(&table, INK_BOLD, comparison->before);
    table_put(&table, INK_PLAIN, " before, ");
    table_put_amount(&table, INK_BOLD, comparison->after);
    table_put(&table, INK_PLAIN, " after");
    table_end_line(&table);
    table_put(&table, INK_DIM, "Changes of share are in percentage points%s",
              comparison->knows_error ? "; ~ marks one within sampling error."
                                      : "; their sampling error is not known.");
    table_end_line(&table);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        print_changes(&table, comparison, measure);
}

static void put_change(struct json_writer *json, const char *key, const struct change *change,
                       bool knows_error)
{
    json_begin_object(json, key);
    json_put_number(json, "before", change->before);
    json_put_number(json, "after", change->after);
    json_put_number(json, "change", change->points);
    if (knows_error)
        json_put_bool(json, "within_error", change->within_error);
    else
        json_put_null(json, "within_error");
    json_end_object(json);
}

static void put_diff(const struct profile *profile, struct comparison *comparison,
                     struct report_style style)
{
    struct json_writer json = {.out = style.out};
    json_begin_object(&json, NULL);
    json_put_number(&json, "before", comparison->before);
    json_put_number(&json, "after", comparison->after);
    json_put_string(&json, "unit", profile_text(profile, profile->info.unit));
    comparison_sort(comparison, MEASURE_SELF);
    json_begin_array(&json, "functions");
    for (size_t i = 0; i < report_row_count(style, comparison->functions.len); i++) {
        const struct function_change *function = &comparison->functions.data[i];
        report_json_begin_function(&json, function->name);
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            put_change(&json, measure_names[measure], &function->by[measure],
                       comparison->knows_error);
        json_end_object(&json);
    }
    json_end_array(&json);
    report_json_end(&json);
}

void report_diff(const struct profile *before, const struct profile *after,
                 struct report_style style)
{
    CLEANUP(comparison_deinit) struct comparison comparison = comparison_of(before, after);
    if (style.json)
        put_diff(comparison.before ? before : after, &comparison, style);
    else
        print_diff(before, after, &comparison, style);
}
