#include "collapse/analysis/lookup.h"

#include "collapse/analysis/select.h"

#include <string.h>

enum way { BY_NAME, BY_ID, BY_PATTERN, BY_PART, WAY_COUNT };

static bool matches(enum way way, const char *name, const char *query, const pattern_list *pattern)
{
    switch (way) {
    case BY_NAME:
        return strcmp(name, query) == 0;
    case BY_ID:
        return strcmp(function_id_of(name).text, query) == 0;
    case BY_PATTERN:
        return pattern_list_matches(pattern, name);
    case BY_PART: // "operator()" and "main.(*T)" do not match themselves as patterns
    case WAY_COUNT:
        break;
    }
    return strstr(name, query);
}

static struct error *refuse(const struct totals *all, const char *query)
{
    vec_each(function, &all->functions)
        if (strcasestr(function->name, query))
            return error_new("no function matches '%s'; did you mean %s?", query, function->name);
    return error_new("no function matches '%s'; pmp report -n 0 lists them all", query);
}

static struct error *choose(struct totals *functions, const char *query, bool *chosen)
{
    CLEANUP(selection_deinit) struct selection holder = {0};
    CLEANUP(error_destroy_at_exit)
    struct error *bad_pattern = pattern_list_add(&holder.focus, query);
    size_t kept = 0;
    for (enum way way = 0; way < WAY_COUNT && !kept; way++) {
        vec_each(function, &functions->functions) {
            if (matches(way, function->name, query, &holder.focus)) {
                chosen[function->name_id] = true;
                functions->functions.data[kept++] = *function;
            }
        }
    }
    if (!kept && bad_pattern)
        return error_new("no function has that name, and %s", bad_pattern->message);
    if (!kept)
        return refuse(functions, query);
    functions->functions.len = kept;
    return NULL;
}

static int compare_stacks(const void *left, const void *right, void *names)
{
    const struct found_stack *a = left, *b = right;
    return COMPARE(b->weight, a->weight)
               ?: strcmp(name_tree_name(names, a->node), name_tree_name(names, b->node))
               ?: COMPARE(a->node, b->node);
}

static void find_stacks(struct lookup *lookup, const struct profile *profile,
                        const weight_t *by_stack, const bool *chosen)
{
    struct name_tree *names = &lookup->names;
    CLEANUP(free_ptr) node_id *nodes = name_tree_add(names, profile);
    CLEANUP(free_ptr) weight_t *weights = name_tree_weights(names, profile, nodes, by_stack);
    lookup->is_matched = mem_zeroed(strings_count(&names->names), sizeof(bool));
    for (stack_id id = 1; id < profile->stacks.len; id++)
        lookup->is_matched[names->nodes.data[nodes[id]].name] =
            chosen[profile_leaf(profile, id)->name];

    CLEANUP(free_ptr) bool *passes = mem_zeroed(names->nodes.len, sizeof(bool));
    for (node_id id = 1; id < names->nodes.len; id++) {
        struct name_node node = names->nodes.data[id];
        passes[id] = passes[node.parent] || lookup->is_matched[node.name];
        if (passes[id] && weights[id] > 0) {
            vec_push(&lookup->stacks, (struct found_stack){weights[id], id});
            lookup->through += weights[id];
        }
    }
    if (lookup->stacks.len)
        qsort_r(lookup->stacks.data, lookup->stacks.len, sizeof(struct found_stack), compare_stacks,
                names);
}

struct error *lookup_init(struct lookup *lookup, const struct profile *profile, const char *query)
{
    CLEANUP(free_ptr) weight_t *weights = stack_weights(profile, 0);
    CLEANUP(free_ptr) bool *chosen = mem_zeroed(strings_count(&profile->strings), sizeof(bool));
    *lookup = (struct lookup){.functions = totals_compute(profile, weights)};
    name_tree_init(&lookup->names);
    lookup->weight = lookup->functions.weight;
    totals_sort_by_total(&lookup->functions);
    TRY(choose(&lookup->functions, query, chosen));
    lookup->callers = totals_of_callers(profile, weights, chosen);
    lookup->callees = totals_of_callees(profile, weights, chosen);
    find_stacks(lookup, profile, weights, chosen);
    return NULL;
}

void lookup_deinit(struct lookup *lookup)
{
    totals_deinit(&lookup->functions);
    totals_deinit(&lookup->callers);
    totals_deinit(&lookup->callees);
    name_tree_deinit(&lookup->names);
    vec_deinit(&lookup->stacks);
    free(lookup->is_matched);
}
