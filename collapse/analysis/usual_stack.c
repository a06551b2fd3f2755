#include "collapse/analysis/usual_stack.h"

void stack_tally_add(struct stack_tally *tally, stack_id stack, weight_t weight)
{
    if (!int_map_get(&tally->row_by_stack, stack)) {
        vec_push(&tally->rows, (struct weighed_stack){stack, 0});
        int_map_set(&tally->row_by_stack, stack, tally->rows.len);
    }
    tally->rows.data[int_map_get(&tally->row_by_stack, stack) - 1].weight += weight;
    tally->total += weight;
}

void stack_tally_deinit(struct stack_tally *tally)
{
    int_map_deinit(&tally->row_by_stack);
    vec_deinit(&tally->rows);
    tally->total = 0;
}

struct contender {
    struct weighed_stack sample;
    frame_list frames;
    string_id next; // the name of its frame at the depth in hand; 0 if it ends before that
};

typedef VEC(struct contender) contender_list;

static int compare_contenders(const void *left, const void *right)
{
    const struct contender *a = left, *b = right;
    return COMPARE(a->next, b->next) ?: COMPARE(b->sample.weight, a->sample.weight)
                                     ?: COMPARE(a->sample.stack, b->sample.stack);
}

// Narrows `left` to those that make the commonest call at that depth, the heaviest first, and
// returns their weight.
static weight_t keep_commonest(const struct profile *profile, contender_list *left, size_t depth)
{
    bool all_agree = true;
    vec_each(each, left) {
        each->next =
            depth < each->frames.len ? profile->frames.data[each->frames.data[depth]].name : 0;
        all_agree &= each->next && each->next == left->data[0].next;
    }
    if (!all_agree)
        vec_sort(left, compare_contenders);
    contender_list best = *left;
    weight_t most = 0;
    for (size_t first = 0, end; first < left->len; first = end) {
        weight_t weight = 0;
        for (end = first; end < left->len && left->data[end].next == left->data[first].next; end++)
            weight += left->data[end].sample.weight;
        if (weight > most)
            best = (contender_list){left->data + first, end - first, 0};
        most = weight > most ? weight : most;
    }
    *left = best;
    return most;
}

struct usual_stack stack_tally_usual(const struct stack_tally *tally, const struct profile *profile)
{
    CLEANUP(vec_deinit) contender_list all = {0};
    vec_each(row, &tally->rows) {
        vec_push(&all, (struct contender){.sample = *row});
        profile_stack_frames(profile, row->stack, &vec_last(&all)->frames);
    }
    if (!all.len)
        return (struct usual_stack){0};
    contender_list left = all;
    size_t depth = 0, sure_depth = 0;
    for (;; depth++) {
        weight_t weight = keep_commonest(profile, &left, depth);
        if (!left.data[0].next)
            break;
        sure_depth += weight * 3 >= tally->total * 2;
    }
    struct usual_stack usual = {left.data[0].sample.stack, left.data[0].sample.stack};
    for (; depth > sure_depth; depth--)
        usual.sure = profile_parent(profile, usual.sure);
    vec_each(each, &all)
        vec_deinit(&each->frames);
    return usual;
}

weight_t stack_tally_within(const struct stack_tally *tally, const struct profile *profile,
                            stack_id stack)
{
    CLEANUP(vec_deinit) frame_list wanted = {0};
    CLEANUP(vec_deinit) frame_list frames = {0};
    profile_stack_frames(profile, stack, &wanted);
    weight_t weight = 0;
    vec_each(row, &tally->rows) {
        profile_stack_frames(profile, row->stack, &frames);
        size_t alike = 0;
        while (alike < wanted.len && alike < frames.len &&
               profile->frames.data[wanted.data[alike]].name ==
                   profile->frames.data[frames.data[alike]].name)
            alike++;
        weight += alike == wanted.len ? row->weight : 0;
    }
    return weight;
}
