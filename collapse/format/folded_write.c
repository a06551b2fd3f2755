// Writes "root;caller;leaf COUNT", sorted, one line for each distinct stack.
//
// The lines are never all in memory: sorting each node's children sorts the lines.
#include "collapse/analysis/name_tree.h"
#include "collapse/analysis/totals.h"
#include "collapse/analysis/units.h"
#include "collapse/format/format.h"

#include <inttypes.h>
#include <string.h>

struct column {
    weight_t *weights; // by node
    struct rounder rounder;
};

// A node stands in its parent's list twice: for its own line, "name", and for the lines of its
// callees, "name;". Another name can sort between the two.
struct entry {
    node_id node;
    uint32_t is_callees;
};

struct folded_writer {
    struct name_tree tree;
    struct column columns[2];
    size_t column_count;
    bool rounded;

    struct entry *entries;
    uint32_t *starts; // of each node's list in `entries`, and one more for the end
};

static int compare_entries(const void *left, const void *right, void *tree)
{
    const struct entry *a = left, *b = right;
    const char *x = name_tree_name(tree, a->node), *y = name_tree_name(tree, b->node);
    while (*x && *x == *y)
        x++, y++;
    return (*x ? (uint8_t)*x : ';' * (int)a->is_callees) -
           (*y ? (uint8_t)*y : ';' * (int)b->is_callees);
}

static bool has_weight(const struct folded_writer *writer, node_id node)
{
    return writer->columns[0].weights[node] ||
           writer->columns[writer->column_count - 1].weights[node];
}

static void list_entries(struct folded_writer *writer)
{
    size_t count = writer->tree.nodes.len;
    const struct name_node *nodes = writer->tree.nodes.data;
    CLEANUP(free_ptr) uint32_t *sizes = mem_zeroed(count, sizeof(*sizes));
    for (node_id id = count - 1; id > 0; id--)
        sizes[nodes[id].parent] += has_weight(writer, id) + (sizes[id] > 0);

    uint32_t *starts = writer->starts = mem_zeroed(count + 1, sizeof(*starts));
    for (node_id id = 0; id < count; id++)
        starts[id + 1] = starts[id] + sizes[id];
    writer->entries = mem_zeroed(starts[count], sizeof(struct entry));
    for (node_id id = 1; id < count; id++) {
        node_id parent = nodes[id].parent;
        if (has_weight(writer, id))
            writer->entries[starts[parent] + --sizes[parent]] = (struct entry){id, false};
        if (starts[id + 1] > starts[id])
            writer->entries[starts[parent] + --sizes[parent]] = (struct entry){id, true};
    }
    for (node_id id = 0; id < count; id++)
        if (starts[id + 1] - starts[id] > 1)
            qsort_r(writer->entries + starts[id], starts[id + 1] - starts[id], sizeof(struct entry),
                    compare_entries, &writer->tree);
}

static void write_line(struct folded_writer *writer, const struct text *stack, node_id node,
                       FILE *out)
{
    weight_t counts[2] = {0};
    for (size_t i = 0; i < writer->column_count; i++) {
        struct column *column = &writer->columns[i];
        counts[i] = rounder_next(&column->rounder, column->weights[node]);
        writer->rounded |= weight_has_fraction(column->weights[node] * column->rounder.scale);
    }
    if (!counts[0] && !counts[1])
        return;
    fwrite_unlocked(stack->data, 1, stack->len, out);
    for (size_t i = 0; i < writer->column_count; i++) {
        if (counts[i] < 0x1p63L)
            fprintf(out, " %" PRId64, (int64_t)counts[i]);
        else
            fprintf(out, " %.0Lf", counts[i]);
    }
    putc_unlocked('\n', out);
}

static void write_lines(struct folded_writer *writer, FILE *out)
{
    struct level {
        uint32_t next, end;
        size_t prefix_len;
    };
    CLEANUP(vec_deinit) VEC(struct level) levels = {0};
    CLEANUP(text_deinit) struct text stack = {0};
    vec_push(&levels, (struct level){0, writer->starts[1], 0});
    while (levels.len) {
        struct level *level = vec_last(&levels);
        if (level->next == level->end) {
            levels.len--;
            continue;
        }
        struct entry entry = writer->entries[level->next++];
        const char *name = name_tree_name(&writer->tree, entry.node);
        stack.len = level->prefix_len;
        text_append(&stack, name, strlen(name));
        if (entry.is_callees) {
            text_append(&stack, ";", 1);
            const uint32_t *range = &writer->starts[entry.node];
            vec_push(&levels, (struct level){range[0], range[1], stack.len});
        } else {
            write_line(writer, &stack, entry.node, out);
        }
    }
}

// Both columns of a comparison need the same unit.
static struct rounder choose_unit(const struct profile *const *profiles, size_t count,
                                  struct notes *notes)
{
    const char *unit, *last_unit;
    struct rounder rounder = rounder_for(profiles[0], &unit);
    struct rounder last = rounder_for(profiles[count - 1], &last_unit);
    if (last.scale > rounder.scale) {
        rounder = last;
        unit = last_unit;
    }
    if (rounder.scale > 1)
        notes_add(notes, "folded counts are whole numbers, so these are in %s", unit);
    return rounder;
}

static void write_columns(const struct profile *const *profiles, size_t count, FILE *out,
                          struct notes *notes)
{
    struct folded_writer writer = {.column_count = count};
    name_tree_init(&writer.tree);
    writer.tree.spells_as_folded = true;
    node_id *nodes[2];
    for (size_t i = 0; i < count; i++)
        nodes[i] = name_tree_add(&writer.tree, profiles[i]);
    struct rounder rounder = choose_unit(profiles, count, notes);
    for (size_t i = 0; i < count; i++) {
        CLEANUP(free_ptr) weight_t *weights = stack_weights(profiles[i], 0);
        writer.columns[i] = (struct column){
            name_tree_weights(&writer.tree, profiles[i], nodes[i], weights), rounder};
        free(nodes[i]);
    }

    list_entries(&writer);
    write_lines(&writer, out);
    if (writer.rounded)
        notes_add(notes, "folded counts are whole numbers, so fractions were rounded in a way that "
                         "keeps the total");
    free(writer.columns[0].weights);
    free(writer.columns[1].weights);
    free(writer.entries);
    free(writer.starts);
    name_tree_deinit(&writer.tree);
}

struct error *folded_write(const struct profile *profile, FILE *out, struct notes *notes)
{
    write_columns(&profile, 1, out, notes);
    return NULL;
}

struct error *folded_write_diff(const struct profile *before, const struct profile *after,
                                FILE *out, struct notes *notes)
{
    write_columns((const struct profile *[]){before, after}, 2, out, notes);
    return NULL;
}
