// pmp lookup: the stacks through a function, with its callers and callees.
#include "collapse/report/table.h"

static void print_functions(struct table *table, const struct lookup *lookup)
{
    table_put_weight_heading(table, "self");
    table_put_weight_heading(table, "total");
    table_put_id(table, NULL);
    table_put(table, INK_DIM, "function");
    table_end_line(table);
    size_t count = lookup->functions.functions.len, shown = report_row_count(table->style, count);
    for (size_t i = 0; i < shown; i++) {
        const struct function_total *function = &lookup->functions.functions.data[i];
        table_put_weight(table, function->self, lookup->weight);
        table_put_weight(table, function->total, lookup->weight);
        table_put_id(table, function->name);
        table_end_with(table, INK_BOLD, function->name, NULL);
    }
    table_put_rest(table, shown, count);
}

static void print_neighbours(struct table *table, const char *heading, const struct totals *totals,
                             weight_t through)
{
    table_end_line(table);
    table_put(table, INK_BOLD, "%s%s", heading, totals->functions.len ? "" : ": none");
    table_end_line(table);
    size_t shown = report_row_count(table->style, totals->functions.len);
    for (size_t i = 0; i < shown; i++) {
        const struct function_total *function = &totals->functions.data[i];
        table_put_weight(table, function->total, through);
        table_put_id(table, function->name);
        table_end_with(table, INK_PLAIN, function->name, NULL);
    }
    table_put_rest(table, shown, totals->functions.len);
}

static size_t stacks_to_show(const struct lookup *lookup, struct report_style style)
{
    return style.limit < 0 ? lookup->stacks.len : report_row_count(style, lookup->stacks.len);
}

static void print_stacks(struct table *table, const struct lookup *lookup)
{
    const struct name_node *nodes = lookup->names.nodes.data;
    size_t shown = stacks_to_show(lookup, table->style);
    table_end_line(table);
    table_put(table, INK_BOLD, "%zu stack%s, innermost frame first", lookup->stacks.len,
              plural(lookup->stacks.len));
    table_end_line(table);
    for (size_t i = 0; i < shown; i++) {
        table_end_line(table);
        table_put_weight(table, lookup->stacks.data[i].weight, lookup->through);
        int indent = table->column;
        for (node_id node = lookup->stacks.data[i].node; node; node = nodes[node].parent) {
            bool is_matched = lookup->is_matched[nodes[node].name];
            table_put(table, INK_PLAIN, "%*s  %c ", indent - table->column, "",
                      is_matched ? '>' : ' ');
            table_end_with(table, is_matched ? INK_BOLD : INK_PLAIN,
                           name_tree_name(&lookup->names, node), NULL);
        }
    }
    table_put_rest(table, shown, lookup->stacks.len);
}

static void put_neighbours(struct json_writer *json, const char *key, const struct totals *totals,
                           struct report_style style)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < report_row_count(style, totals->functions.len); i++) {
        report_json_begin_function(json, totals->functions.data[i].name);
        json_put_number(json, "samples", totals->functions.data[i].total);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_lookup(const struct profile *profile, const struct lookup *lookup,
                       struct report_style style)
{
    struct json_writer json = report_json_begin(profile, lookup->weight, style.out);
    json_put_number(&json, "matched", lookup->through);
    report_json_functions(&json, "functions", &lookup->functions, lookup->functions.functions.len);
    put_neighbours(&json, "callers", &lookup->callers, style);
    put_neighbours(&json, "callees", &lookup->callees, style);
    json_begin_array(&json, "stacks");
    for (size_t i = 0; i < stacks_to_show(lookup, style); i++) {
        const struct found_stack *stack = &lookup->stacks.data[i];
        json_begin_object(&json, NULL);
        json_put_number(&json, "samples", stack->weight);
        json_begin_array(&json, "frames");
        for (node_id node = stack->node; node; node = lookup->names.nodes.data[node].parent)
            json_put_string(&json, NULL, name_tree_name(&lookup->names, node));
        json_end_array(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    report_json_end(&json);
}

void report_lookup(const struct profile *profile, const struct lookup *lookup,
                   struct report_style style)
{
    if (style.json) {
        put_lookup(profile, lookup, style);
        return;
    }
    struct table table = table_for(profile, lookup->weight, style);
    table_put(&table, INK_BOLD, "%.*Lf of ", table.decimals, lookup->through);
    table_put_amount(&table, INK_BOLD, lookup->weight);
    table_put(&table, INK_PLAIN, " (%.1Lf%%)", 100 * lookup->through / lookup->weight);
    table_end_line(&table);
    table_end_line(&table);
    print_functions(&table, lookup);
    print_neighbours(&table, "Callers", &lookup->callers, lookup->through);
    print_neighbours(&table, "Callees", &lookup->callees, lookup->through);
    print_stacks(&table, lookup);
}
