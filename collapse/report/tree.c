// pmp report --tree and --invert.
#include "collapse/analysis/call_tree.h"
#include "collapse/report/table.h"

#define DEFAULT_MIN_SHARE 0.005

// Only a fork indents, so that a deep stack stays on the screen; an only child stands below its
// parent.
static void print_rows(struct table *table, const struct call_tree *tree, bool inverted)
{
    CLEANUP(text_deinit) struct text margin = {0};
    CLEANUP(vec_deinit) VEC(size_t) margin_lengths = {0}; // by depth
    vec_push(&margin_lengths, 0);
    vec_each(row, &tree->rows) {
        margin_lengths.len = row->depth + 1;
        margin.len = *vec_last(&margin_lengths);
        text_append(&margin, "", 0);
        table_put_weight(table, row->total, tree->weight);
        if (!inverted)
            table_put_weight(table, row->self, tree->weight);
        table_put_id(table, row->name);
        table_put(table, INK_DIM, "%s%s", margin.data,
                  row->is_only_child   ? ""
                  : row->is_last_child ? "`- "
                                       : "|- ");
        table_end_with(table, row->self ? INK_BOLD : INK_PLAIN, row->name, NULL);
        if (!row->is_only_child)
            text_append(&margin, row->is_last_child ? "   " : "|  ", 3);
        vec_push(&margin_lengths, margin.len);
    }
}

static void print_tree(const struct profile *profile, const struct call_tree *tree, bool inverted,
                       struct report_style style)
{
    struct table table = table_for(profile, tree->weight, style);
    table_put_amount(&table, INK_BOLD, tree->weight);
    table_end_line(&table);
    if (!tree->weight)
        return;
    table_end_line(&table);
    table_put_weight_heading(&table, "total");
    if (!inverted)
        table_put_weight_heading(&table, "self");
    table_put_id(&table, NULL);
    table_put(&table, INK_DIM, "function, above its %s", inverted ? "callers" : "callees");
    table_end_line(&table);
    print_rows(&table, tree, inverted);
    if (tree->left_out) {
        table_put(&table, INK_DIM, "  ... and lighter branches; -n 0 shows all");
        table_end_line(&table);
    }
}

static void put_tree(const struct profile *profile, const struct call_tree *tree, FILE *out)
{
    struct json_writer json = report_json_begin(profile, tree->weight, out);
    json_begin_array(&json, "tree");
    vec_each(row, &tree->rows) {
        report_json_begin_function(&json, row->name);
        json_put_int(&json, "depth", row->depth);
        json_put_number(&json, "self", row->self);
        json_put_number(&json, "total", row->total);
        json_end_object(&json);
    }
    json_end_array(&json);
    report_json_end(&json);
}

void report_tree(const struct profile *profile, bool inverted, struct report_style style)
{
    CLEANUP(call_tree_deinit) struct call_tree tree;
    call_tree_init(&tree, profile, inverted, style.limit < 0 && !style.json ? DEFAULT_MIN_SHARE : 0,
                   style.limit < 0 ? 0 : style.limit);
    if (style.json)
        put_tree(profile, &tree, style.out);
    else
        print_tree(profile, &tree, inverted, style);
}
