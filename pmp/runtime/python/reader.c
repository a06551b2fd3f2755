#include "pmp/runtime/python/reader.h"

#include "pmp/runtime/python/state.h"
#include "pmp/runtime/python/tasks.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

// The versions that have no number to read each export a function that the one before lacks.
static int find_minor(const struct runtime_module *module, struct peek *memory)
{
    uint64_t version_addr = runtime_module_symbol(module, "Py_Version").start;
    if (version_addr)
        return (int)(peek_word(memory, version_addr) >> 16 & 0xff);
    return runtime_module_symbol(module, "Py_NewRef").start         ? 10
           : runtime_module_symbol(module, "PyFrame_GetBack").start ? 9
           : runtime_module_symbol(module, "PyConfig_Clear").start  ? 8
                                                                    : 0;
}

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    int minor = find_minor(module, memory);
    uint64_t runtime_addr = runtime_module_symbol(module, "_PyRuntime").start;
    struct python_layout layout;
    bool is_known = python_layout_read(memory, runtime_addr, minor, &layout);
    if (memory->failed && runtime_addr)
        return NULL;
    if (!is_known || !runtime_addr) {
        text_printf(trouble, "pmp knows 3.%d to 3.%d, and this is ", python_layout_oldest(),
                    python_layout_newest());
        text_printf(trouble, minor ? "3.%d" : "older", minor);
        return NULL;
    }
    struct python *python = mem_zeroed(1, sizeof(*python));
    *python = (struct python){runtime_module_extent(module),
                              .evaluator.code = runtime_module_symbol(module, EVALUATOR),
                              .heap.layout = layout, .threads.runtime_addr = runtime_addr};
    return python;
}

static void close_python(void *state)
{
    struct python *python = state;
    int_map_deinit(&python->evaluator.callers);
    python_threads_deinit(&python->threads);
    python_stack_deinit(&python->stack);
    python_locks_deinit(&python->locks);
    free(python);
}

static bool may_run_python(const struct python *python, const struct language_walk *walk)
{
    vec_each(frame, &walk->native)
        if (address_range_has(python->module, frame->pc))
            return true;
    return !walk->is_whole;
}

static bool read_states(struct python *python, struct python_states states,
                        struct language_walk *walk, bool skips_innermost)
{
    struct python_stack *stack = &python->stack;
    stack->frames.len = stack->groups.len = 0;
    stack->is_cut = false;
    walk->frames.len = 0;
    memset(walk->marks, 0, sizeof(walk->marks));
    peek_take_failure(&walk->memory);
    stack->has_several_states = states.count > 1;
    for (size_t i = 0; i < states.count; i++)
        if (!python_stack_follow(stack, &python->heap, states.addrs[i], walk->max_depth,
                                 skips_innermost))
            return false;
    return python_stack_name(stack, &python->heap, walk) &&
           python_place(&python->evaluator, stack, walk);
}

// In 3.11 and 3.12 the evaluator links its record to the thread before it has filled that in.
static bool read_from_starting_call(struct python *python, struct python_states states,
                                    struct language_walk *walk)
{
    const struct python_evaluator *evaluator = &python->evaluator;
    return python->heap.layout.at[THREAD_CFRAME] && states.count == 1 && walk->is_whole &&
           python_next_evaluator(evaluator, walk, 0) == 0 &&
           read_states(python, states, walk, true) && walk->frames.len &&
           walk->frames.data[0].host == python_next_evaluator(evaluator, walk, 1);
}

// The outermost call of the evaluator has no frame for a moment, as it starts and as it ends.
static bool must_have_frames(const struct python *python, const struct language_walk *walk)
{
    size_t calls = 0;
    vec_each(frame, &walk->native)
        calls += address_range_has(python->evaluator.code, frame->pc);
    return calls > 1;
}

static void after_walk(void *state, struct language_walk *walk)
{
    struct python *python = state;
    python->heap.memory = &walk->memory;
    if (!may_run_python(python, walk))
        return;
    bool is_evaluating = python_evaluator_is_in(&python->evaluator, walk);
    if (is_evaluating && !walk->is_still) {
        walk->gap = GAP_NEEDS_STILLNESS;
        return;
    }
    struct python_states states =
        python_threads_find(&python->threads, &python->heap, walk->inner_tid, is_evaluating);
    if (!walk->is_still) {
        walk->gap = states.count ? GAP_NEEDS_STILLNESS : GAP_NONE;
        return;
    }
    walk->relies_on_stillness = true;
    if ((read_states(python, states, walk, false) ||
         read_from_starting_call(python, states, walk)) &&
        (states.count || !must_have_frames(python, walk))) {
        walk->gap = python->stack.is_cut ? GAP_TOO_DEEP : GAP_NONE;
        if (python->tasks)
            walk->clue = python_tasks_find_clue(python->tasks, &walk->memory, &python->stack);
        return;
    }
    python_threads_doubt(&python->threads, walk->inner_tid);
    walk->frames.len = 0;
    walk->gap = GAP_FAILED_CHECK;
}

static void list_thread_names(void *state, struct peek *memory, struct thread_name_visitor visitor)
{
    struct python *python = state;
    python->heap.memory = memory;
    python_threads_list_names(&python->threads, &python->heap, visitor);
}

static struct language_lock explain_lock(void *state, struct peek *memory,
                                         struct lock_question question)
{
    struct python *python = state;
    python->heap.memory = memory;
    return python_locks_explain(&python->locks, &python->threads, &python->heap, question);
}

const struct frame_reader python_frame_reader = {
    .signature = EVALUATOR,
    .open = open_module,
    .close = close_python,
    .needs_stillness = true,
    .after_walk = after_walk,
    .list_thread_names = list_thread_names,
    .explain_lock = explain_lock,
    .locks = python_lock_words,
};
