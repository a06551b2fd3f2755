#include "collapse/analysis/totals.h"

#include <stdio.h>
#include <string.h>

weight_t *stack_weights(const struct profile *profile, unsigned states)
{
    weight_t *weights = mem_zeroed(profile->stacks.len, sizeof(*weights));
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            if (!states || (states & 1u << run->state))
                weights[run->stack] += run->weight;
    return weights;
}

weight_t *stack_weights_of_part(const struct profile *profile, enum running_part part)
{
    weight_t *weights = mem_zeroed(profile->stacks.len, sizeof(*weights));
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            if (run->state == STATE_RUNNING && run->part == part)
                weights[run->stack] += run->weight;
    return weights;
}

thread_id profile_busiest_thread(const struct profile *profile)
{
    thread_id busiest = 0;
    weight_t most = 0;
    for (thread_id id = 0; id < profile->threads.len; id++) {
        weight_t busy = 0;
        vec_each(run, &profile->threads.data[id].runs)
            busy +=
                (STATES_WAITING & 1u << run->state) || run->part == PART_QUEUED ? 0 : run->weight;
        if (busy > most) {
            most = busy;
            busiest = id;
        }
    }
    return busiest;
}

// The function that a stack node counts towards, or 0.
typedef string_id node_key(const struct profile *profile, stack_id stack, const bool *chosen);

struct branch {
    weight_t below; // its own weight and that of its descendants
    stack_id first_child, next_sibling;
    string_id key;
};

// Links the nodes that have any weight.
static struct branch *grow_branches(const struct profile *profile, const weight_t *weights)
{
    struct branch *branches = mem_zeroed(profile->stacks.len, sizeof(*branches));
    for (stack_id id = profile->stacks.len - 1; id > 0; id--) {
        if (!weights[id] && !branches[id].first_child)
            continue;
        struct branch *parent = &branches[profile_parent(profile, id)];
        branches[id].below += weights[id];
        parent->below += branches[id].below;
        branches[id].next_sibling = parent->first_child;
        parent->first_child = id;
    }
    return branches;
}

// Walks the tree depth first. Only the outermost node of a function on a path adds to its total.
static struct totals count(const struct profile *profile, const weight_t *weights, node_key *key_of,
                           const bool *chosen)
{
    CLEANUP(free_ptr) struct branch *branches = grow_branches(profile, weights);
    CLEANUP(free_ptr)
    struct seen {
        uint32_t row, on_path;
    } *seen = mem_zeroed(strings_count(&profile->strings), sizeof(*seen));
    struct totals totals = {.weight = branches[0].below + weights[0]};
    vec_reserve(&totals.functions, 1);

    for (stack_id id = branches[0].first_child; id;) {
        string_id key = branches[id].key = key_of(profile, id, chosen);
        if (key && !seen[key].row) {
            vec_push(&totals.functions,
                     (struct function_total){.name = profile_text(profile, key), .name_id = key});
            seen[key].row = totals.functions.len;
        }
        if (key) {
            struct function_total *function = &totals.functions.data[seen[key].row - 1];
            function->self += weights[id];
            function->total += seen[key].on_path ? 0 : branches[id].below;
        }
        seen[key].on_path++;
        stack_id next = branches[id].first_child;
        for (; !next && id; id = profile_parent(profile, id)) {
            seen[branches[id].key].on_path--;
            next = branches[id].next_sibling;
        }
        id = next;
    }
    return totals;
}

static string_id own_name(const struct profile *profile, stack_id stack, const bool *chosen)
{
    (void)chosen;
    return profile_leaf(profile, stack)->name;
}

static string_id caller_name(const struct profile *profile, stack_id stack, const bool *chosen)
{
    string_id caller = profile_leaf(profile, profile_parent(profile, stack))->name;
    return chosen[profile_leaf(profile, stack)->name] ? caller : 0;
}

static string_id callee_name(const struct profile *profile, stack_id stack, const bool *chosen)
{
    string_id caller = profile_leaf(profile, profile_parent(profile, stack))->name;
    return caller && chosen[caller] ? profile_leaf(profile, stack)->name : 0;
}

struct totals totals_compute(const struct profile *profile, const weight_t *weights)
{
    struct totals totals = count(profile, weights, own_name, NULL);
    totals_sort_by_self(&totals);
    return totals;
}

struct totals totals_of_callers(const struct profile *profile, const weight_t *weights,
                                const bool *chosen)
{
    struct totals totals = count(profile, weights, caller_name, chosen);
    totals_sort_by_total(&totals);
    return totals;
}

struct totals totals_of_callees(const struct profile *profile, const weight_t *weights,
                                const bool *chosen)
{
    struct totals totals = count(profile, weights, callee_name, chosen);
    totals_sort_by_total(&totals);
    return totals;
}

void totals_deinit(struct totals *totals)
{
    vec_deinit(&totals->functions);
}

static int compare_selves(const void *left, const void *right)
{
    const struct function_total *a = left, *b = right;
    return COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_total *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: compare_selves(a, b);
}

void totals_sort_by_self(struct totals *totals)
{
    vec_sort(&totals->functions, compare_selves);
}

void totals_sort_by_total(struct totals *totals)
{
    vec_sort(&totals->functions, compare_totals);
}

struct function_id function_id_of(const char *name)
{
    struct function_id id;
    snprintf(id.text, sizeof(id.text), "%08x", (uint32_t)hash_bytes(name, strlen(name)));
    return id;
}
