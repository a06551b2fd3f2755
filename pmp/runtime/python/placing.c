#include "pmp/runtime/python/placing.h"

enum { MOST_CALLERS = 256 };

static bool is_evaluator(const struct python_evaluator *evaluator, const struct language_walk *walk,
                         size_t index)
{
    return address_range_has(evaluator->code, walk->native.data[index].pc) ||
           (index + 1 < walk->native.len &&
            int_map_get(&evaluator->callers, walk->native.data[index + 1].pc));
}

bool python_evaluator_is_in(struct python_evaluator *evaluator, const struct language_walk *walk)
{
    bool is_in = false;
    for (size_t i = 0; i < walk->native.len; i++) {
        if (i + 1 < walk->native.len && evaluator->callers.count < MOST_CALLERS &&
            address_range_has(evaluator->code, walk->native.data[i].pc))
            int_map_set(&evaluator->callers, walk->native.data[i + 1].pc, true);
        is_in |= is_evaluator(evaluator, walk, i);
    }
    return is_in;
}

// The frame that holds the address; or the number of frames.
static size_t frame_holding(const struct language_walk *walk, size_t from, uint64_t anchor)
{
    const struct native_frame *native = walk->native.data;
    for (size_t i = from; i + 1 < walk->native.len; i++)
        if (native[i].sp <= anchor + RED_ZONE_SIZE * !i && anchor < native[i + 1].sp)
            return i;
    return walk->native.len;
}

size_t python_next_evaluator(const struct python_evaluator *evaluator,
                             const struct language_walk *walk, size_t from)
{
    while (from < walk->native.len && !is_evaluator(evaluator, walk, from))
        from++;
    return from;
}

// Without anchors, groups and calls pair off. The innermost call may be starting or ending.
static size_t first_possible_host(const struct python_evaluator *evaluator,
                                  const struct python_stack *stack,
                                  const struct language_walk *walk)
{
    size_t calls = 0;
    for (size_t i = 0; i < walk->native.len; i++)
        calls += is_evaluator(evaluator, walk, i);
    bool has_spare = walk->is_whole && !stack->is_cut && calls == stack->groups.len + 1;
    return has_spare && !stack->groups.data[0].anchor
               ? python_next_evaluator(evaluator, walk, 0) + 1
               : 0;
}

// With -X perf, generated code with the same name calls the evaluator for each frame.
static void drop_trampolines(const struct python_evaluator *evaluator, struct language_walk *walk)
{
    for (size_t i = 1; i < walk->native.len; i++)
        walk->native.data[i].is_dropped |=
            !walk->native.data[i].file && is_evaluator(evaluator, walk, i - 1);
}

// The evaluator goes on from the next instruction, which follows this one's inline caches.
static void set_marks(const struct python_frame *top, struct language_walk *walk, size_t host)
{
    enum { LONGEST_INSTRUCTION = 24 };
    uint64_t end = host + 1 < walk->native.len ? walk->native.data[host + 1].sp : UINT64_MAX;
    walk->marks[0] = (struct stack_mark){{top->addr, 1}, end};
    walk->marks[1] = (struct stack_mark){{top->instruction_addr, LONGEST_INSTRUCTION}, end};
    walk->has_unmarked_callers = true;
}

static int compare_anchors(const void *a, const void *b)
{
    return COMPARE(((const struct python_group *)a)->anchor - 1,
                   ((const struct python_group *)b)->anchor - 1)
               ?: COMPARE(((const struct python_group *)a)->first,
                          ((const struct python_group *)b)->first);
}

bool python_place(const struct python_evaluator *evaluator, struct python_stack *stack,
                  struct language_walk *walk)
{
    if (!stack->frames.len)
        return true;
    // A thread may go back and forth between interpreters.
    if (stack->has_several_states)
        vec_sort(&stack->groups, compare_anchors);
    size_t count = walk->native.len, last_host = count;
    size_t from = first_possible_host(evaluator, stack, walk);
    vec_each(group, &stack->groups) {
        size_t host = group->anchor ? frame_holding(walk, from, group->anchor)
                                    : python_next_evaluator(evaluator, walk, from);
        if (host == count && !group->count)
            continue;
        if (host == count && walk->is_whole) {
            if (group->anchor)
                return false;
            // Its call is in a part that has not been recognised.
            host = last_host < count ? last_host : 0;
        }
        for (size_t i = group->first; i < group->first + group->count; i++) {
            struct python_frame *frame = &stack->frames.data[i];
            if (!walk->marks[0].values.size)
                set_marks(frame, walk, host);
            frame->shown.host = host;
            if (frame->shown.function)
                vec_push(&walk->frames, frame->shown);
        }
        last_host = host;
        from = host + (host < count);
    }
    drop_trampolines(evaluator, walk);
    return true;
}
