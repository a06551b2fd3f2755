#include "pmp/runtime/v8/reader.h"

#include "pmp/arch/code.h"
#include "pmp/runtime/v8/functions.h"
#include "pmp/runtime/v8/heap.h"

struct candidate {
    size_t host;
    uint64_t fp;
    uint64_t object; // the function, and then its SharedFunctionInfo
    uint64_t bytecode;
};

struct node {
    struct v8_functions functions;
    const struct elf_file *file;      // with V8's built-in code, which it may map a second time
    VEC(struct candidate) candidates; // of the current walk
};

static void *open_module(const struct runtime_module *module, struct peek *memory,
                         struct text *trouble)
{
    struct v8_heap heap = {.memory = memory};
    if (!v8_heap_read(&heap, module, trouble))
        return NULL;
    struct node *node = mem_zeroed(1, sizeof(*node));
    *node = (struct node){.functions.heap = heap, .file = module->exports.file};
    return node;
}

static void close_node(void *state)
{
    struct node *node = state;
    v8_functions_clear(&node->functions);
    vec_deinit(&node->candidates);
    free(node);
}

static bool is_v8s(const struct node *node, const struct native_frame *native,
                   const struct runtime_frame *frame)
{
    return !native->has_table && (!native->file || native->file == node->file) &&
           registers_has(&frame->registers, REGISTER_FP);
}

// Any other kind of frame has a small integer in the place of the context.
static enum language_way at_frame(void *state, struct language_walk *walk,
                                  const struct runtime_frame *frame, struct registers *caller)
{
    (void)caller;
    struct node *node = state;
    const int32_t *at = node->functions.heap.constants;
    const struct native_frame *native = vec_last(&walk->native);
    uint64_t fp = frame->registers.value[REGISTER_FP], context;
    struct candidate found = {.host = walk->native.len - 1};
    node->candidates.len *= found.host > 0;
    // Code that has no frame of its own runs in its caller's.
    struct candidate *last = node->candidates.len ? vec_last(&node->candidates) : NULL;
    if (last && last->host + 1 == found.host && native->sp <= last->fp)
        node->candidates.len--;
    if (!is_v8s(node, native, frame) || fp + at[V8_FRAME_FUNCTION] < native->sp)
        return LANGUAGE_NATIVE;
    if (!frame->is_return && code_fills_slot(target_code(frame->target), native->pc,
                                             fp + at[V8_FRAME_FUNCTION] - native->sp))
        return LANGUAGE_NATIVE;
    struct word_reader stack = frame->stack;
    found.fp = fp;
    if (stack.read(stack.context, fp + at[V8_FRAME_CONTEXT], &context) && v8_is_object(context) &&
        stack.read(stack.context, fp + at[V8_FRAME_FUNCTION], &found.object) &&
        v8_is_object(found.object)) {
        if (fp + at[V8_FRAME_BYTECODE] >= native->sp)
            stack.read(stack.context, fp + at[V8_FRAME_BYTECODE], &found.bytecode);
        vec_push(&node->candidates, found);
    }
    return LANGUAGE_NATIVE;
}

// V8's code always leaves a frame in the frame pointer. Interrupted code may be running in its
// caller's, so its time goes to that one.
static enum language_way at_dead_end(void *state, struct language_walk *walk,
                                     const struct runtime_frame *frame, struct registers *caller)
{
    struct native_frame *native = vec_last(&walk->native);
    if (!is_v8s(state, native, frame))
        return LANGUAGE_NATIVE;
    enum frame_step step =
        frame_step(&frame_pointer_layout, &frame->registers, false, frame->stack, caller);
    native->is_dropped = step == FRAME_STEPPED && !frame->is_return;
    return language_way_of(step);
}

// Three calls into the kernel fetch what a few dozen frames need.
static void fetch(const struct v8_heap *heap, struct candidate *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        peek_expect(heap->memory, candidates[i].object - 1,
                    heap->constants[V8_FUNCTION_SHARED] + sizeof(uint64_t));
    peek_fetch(heap->memory);
    for (size_t i = 0; i < count; i++) {
        uint64_t function = v8_follow(heap, candidates[i].object);
        candidates[i].object =
            peek_word(heap->memory, v8_field_addr(heap, function, V8_FUNCTION_SHARED));
        peek_expect(heap->memory, candidates[i].object - 1, V8_SHARED_BYTES);
    }
    peek_fetch(heap->memory);
    for (size_t i = 0; i < count; i++) {
        candidates[i].object = v8_follow(heap, candidates[i].object);
        peek_expect(
            heap->memory,
            peek_word(heap->memory, v8_field_addr(heap, candidates[i].object, V8_SHARED_SCRIPT)) -
                1,
            V8_SCRIPT_BYTES);
    }
    peek_fetch(heap->memory);
}

// All interpreted frames have one return address, but each has its own bytecode.
static void set_mark(struct language_walk *walk, const struct candidate *candidate, size_t index,
                     bool is_built_in)
{
    const struct native_frame *native = &walk->native.data[candidate->host];
    uint64_t value = !native->file || is_built_in ? native->pc + 1 : candidate->bytecode;
    if (index < MOST_STACK_MARKS)
        walk->marks[index] = (struct stack_mark){{value, 1}, candidate->fp};
}

static void after_walk(void *state, struct language_walk *walk)
{
    enum { AT_ONCE = 64 };
    struct node *node = state;
    struct candidate *all = node->candidates.data;
    size_t count = node->candidates.len, first_frame = walk->frames.len;
    node->candidates.len = 0;
    // Nothing shows whose frame pointer the last frame of a cut walk has.
    count -= count && all[count - 1].host + 1 >= walk->native.len;
    if (count && !walk->is_still)
        walk->gap = GAP_NEEDS_STILLNESS;
    if (!count || walk->gap)
        return;
    walk->relies_on_stillness = true;
    node->functions.heap.memory = &walk->memory;
    peek_take_failure(&walk->memory);
    for (size_t i = 0; i < count; i++) {
        if (i % AT_ONCE == 0)
            fetch(&node->functions.heap, all + i, count - i < AT_ONCE ? count - i : AT_ONCE);
        const char *name = v8_functions_name(&node->functions, all[i].object);
        if (!name) {
            walk->frames.len = first_frame;
            walk->gap = GAP_FAILED_CHECK;
            return;
        }
        const char *file = strchr(name, '\0') + 1;
        set_mark(walk, &all[i], i, !*file);
        language_walk_add_at(walk, (struct language_frame){all[i].host, name, .file = file});
    }
}

const struct frame_reader node_frame_reader = {
    .signature = "v8dbg_off_fp_function",
    .open = open_module,
    .close = close_node,
    .needs_stillness = true,
    .at_frame = at_frame,
    .at_dead_end = at_dead_end,
    .after_walk = after_walk,
};
