#include "pmp/runtime/python/frames.h"

#include "collapse/base/hash.h"
#include "pmp/runtime/python/lines.h"

enum { UNIT = 2, USUAL_STRING_SIZE = 160, USUAL_TABLE_SIZE = 512, LONGEST_TABLE = 2 << 20 };

void python_stack_deinit(struct python_stack *stack)
{
    vec_deinit(&stack->frames);
    vec_deinit(&stack->groups);
    vec_deinit(&stack->line_table);
}

// To 3.10 a frame is an object, and its position a number.
static bool has_frame_objects(const struct python_heap *heap)
{
    return !heap->layout.at[FRAME_OWNER];
}

struct python_frame python_frame_read(const struct python_heap *heap, uint64_t addr)
{
    const uint64_t tag_bits = 7;
    const int64_t *at = heap->layout.at;
    struct python_frame frame = {addr,
                                 .code = python_word(heap, addr, FRAME_EXECUTABLE) & ~tag_bits};
    if (has_frame_objects(heap)) {
        frame.position = (int64_t)python_int32(heap, addr, FRAME_POSITION);
        return frame;
    }
    frame.position = python_word(heap, addr, FRAME_POSITION);
    frame.copy = at[FRAME_COPY] ? python_int32(heap, addr, FRAME_COPY) : 0;
    frame.is_generator = python_byte(heap, addr, FRAME_OWNER) == at[OWNER_GENERATOR];
    return frame;
}

bool python_frame_is_marker(const struct python_heap *heap, uint64_t addr)
{
    const int64_t *at = heap->layout.at;
    return at[OWNER_ENTRY] && python_byte(heap, addr, FRAME_OWNER) >= at[OWNER_ENTRY];
}

static void end_group(struct python_stack *stack, size_t *first, uint64_t anchor)
{
    vec_push(&stack->groups, (struct python_group){*first, stack->frames.len - *first, anchor});
    *first = stack->frames.len;
}

// The calls of the evaluator lead back to a record inside the thread's state; a greenlet's do so by
// way of one more. One that has been linked before it was filled in leads anywhere.
static bool is_first_call(const struct python_heap *heap, uint64_t state, uint64_t cframe)
{
    const uint64_t largest_state = 1024;
    return cframe - state < largest_state ||
           (cframe && python_word(heap, cframe, CFRAME_PREVIOUS) - state < largest_state);
}

bool python_stack_follow(struct python_stack *stack, struct python_heap *heap, uint64_t state,
                         size_t most, bool skips_innermost)
{
    const int64_t *at = heap->layout.at;
    uint64_t cframe = at[THREAD_CFRAME] ? python_word(heap, state, THREAD_CFRAME) : 0;
    if (skips_innermost)
        cframe = python_word(heap, cframe, CFRAME_PREVIOUS);
    uint64_t top =
        cframe ? python_word(heap, cframe, CFRAME_FRAME) : python_word(heap, state, THREAD_FRAME);
    size_t first = stack->frames.len;
    // One pointer goes twice as far each time before another jumps to it, which finds any circle.
    uint64_t passed = 0, steps = 0;
    for (uint64_t addr = top, previous; addr; addr = previous) {
        if (addr == passed || addr % sizeof(uint64_t) || heap->memory->failed)
            return false;
        steps++;
        passed = steps & (steps - 1) ? passed : addr;
        if (stack->frames.len >= most || steps > 2 * most + 2) {
            stack->is_cut = true;
            end_group(stack, &first, cframe);
            return true;
        }
        previous = python_word(heap, addr, FRAME_PREVIOUS);
        bool is_marker = python_frame_is_marker(heap, addr);
        if (!is_marker)
            vec_push(&stack->frames, python_frame_read(heap, addr));
        if (!is_marker && !has_frame_objects(heap) &&
            !(at[FRAME_IS_ENTRY] && python_byte(heap, addr, FRAME_IS_ENTRY)))
            continue;
        end_group(stack, &first, is_marker ? addr : cframe);
        cframe = cframe ? python_word(heap, cframe, CFRAME_PREVIOUS) : 0;
        if (cframe && python_word(heap, cframe, CFRAME_FRAME) != previous)
            return false;
    }
    // Otherwise the thread has been caught between two stores.
    return (top ? !at[THREAD_CFRAME] || is_first_call(heap, state, cframe) : !cframe) &&
           first == stack->frames.len && !heap->memory->failed;
}

// Two calls of the kernel read nearly all that the names need.
static void fetch_code(const struct python_stack *stack, const struct python_heap *heap)
{
    vec_each(frame, &stack->frames)
        peek_expect(heap->memory, frame->code, heap->layout.at[CODE_SIZE]);
    peek_fetch(heap->memory);
    vec_each(frame, &stack->frames) {
        peek_expect(heap->memory, python_word(heap, frame->code, CODE_NAME), USUAL_STRING_SIZE);
        peek_expect(heap->memory, python_word(heap, frame->code, CODE_FILE), 2 * USUAL_STRING_SIZE);
        peek_expect(heap->memory, python_word(heap, frame->code, CODE_LINES),
                    heap->layout.at[BYTES_DATA] + USUAL_TABLE_SIZE);
    }
    peek_fetch(heap->memory);
}

bool python_frame_offset(const struct python_heap *heap, struct python_frame *frame,
                         int64_t *offset)
{
    const int64_t *at = heap->layout.at;
    if (has_frame_objects(heap)) {
        *offset = (int64_t)frame->position * (heap->layout.minor >= 10 ? UNIT : 1);
        frame->instruction_addr =
            python_word(heap, frame->code, CODE_BYTECODE) + at[BYTES_DATA] + *offset;
        return true;
    }
    uint64_t start = frame->code + at[CODE_BYTECODE];
    uint64_t size = python_word(heap, frame->code, OBJECT_LENGTH) * UNIT;
    // A frame's copy is set after its position, so the original is tried first.
    if (frame->copy && frame->position - start > size)
        start = python_word(
            heap, python_word(heap, frame->code, CODE_COPIES) + frame->copy * sizeof(uint64_t),
            COPIES_ENTRIES);
    *offset = (int64_t)(frame->position - start);
    frame->instruction_addr = frame->position;
    return *offset >= -UNIT && *offset <= (int64_t)size;
}

static bool find_line(struct python_stack *stack, struct python_heap *heap,
                      struct python_frame *frame, int64_t offset)
{
    uint64_t table = python_word(heap, frame->code, CODE_LINES);
    uint64_t size = python_word(heap, table, OBJECT_LENGTH);
    int32_t first_line = python_int32(heap, frame->code, CODE_FIRST_LINE);
    if (!python_is(heap, table, PYTHON_BYTES))
        return false;
    struct python_line found = {first_line, offset < 0};
    uint64_t part = 0;
    while (!found.is_found && part < size && part < LONGEST_TABLE) {
        part = part ? 8 * part : USUAL_TABLE_SIZE;
        part = part < size ? part : size;
        vec_reserve(&stack->line_table, part);
        peek_bytes(heap->memory, table + heap->layout.at[BYTES_DATA], stack->line_table.data, part);
        found = python_line_at((struct bytes){stack->line_table.data, part}, heap->layout.minor,
                               first_line, offset);
    }
    frame->shown.line = found.is_found || part == size ? found.line : 0;
    return true;
}

static const char *keep_string(struct python_heap *heap, struct language_walk *walk,
                               const char *prefix, uint64_t string)
{
    text_clear(&walk->name);
    text_append(&walk->name, prefix, strlen(prefix));
    return python_append_string(heap, string, &walk->name)
               ? language_walk_keep(walk, text_str(&walk->name))
               : NULL;
}

// Python leaves these out too. One of them stands between a class's call and its __init__.
static bool has_not_started(const struct python_heap *heap, const struct python_frame *frame,
                            int64_t offset)
{
    return heap->layout.at[CODE_FIRST_TRACEABLE] && !frame->is_generator &&
           offset < (int64_t)python_int32(heap, frame->code, CODE_FIRST_TRACEABLE) * UNIT;
}

int python_coroutine_state(const struct python_heap *heap, uint64_t coroutine, uint64_t frame)
{
    return (int8_t)(heap->layout.at[FRAME_STATE] ? python_byte(heap, frame, FRAME_STATE)
                                                 : python_byte(heap, coroutine, COROUTINE_STATE));
}

// A new frame can be made the thread's before it is given its caller, and has that of an earlier
// frame until then. Only a generator that has since stopped leads to no contradiction.
static bool has_stale_caller(const struct python_stack *stack, const struct python_heap *heap,
                             const struct python_frame *frame)
{
    const int64_t *at = heap->layout.at;
    return frame == stack->frames.data && stack->frames.len > 1 && frame[1].is_generator &&
           python_coroutine_state(heap, frame[1].addr - at[COROUTINE_FRAME], frame[1].addr) !=
               at[STATE_EXECUTING];
}

bool python_stack_name(struct python_stack *stack, struct python_heap *heap,
                       struct language_walk *walk)
{
    fetch_code(stack, heap);
    // A deep stack is mostly a few functions, again and again.
    const struct python_frame *named[64] = {0};
    vec_each(frame, &stack->frames) {
        int64_t offset;
        if (!python_is(heap, frame->code, PYTHON_CODE) ||
            !python_frame_offset(heap, frame, &offset))
            return false;
        if (has_not_started(heap, frame, offset)) {
            if (has_stale_caller(stack, heap, frame))
                return false;
            continue;
        }
        const struct python_frame **twin = &named[hash_u64(frame->code) % ARRAY_LEN(named)];
        bool has_twin = *twin && (*twin)->code == frame->code;
        if (has_twin) {
            frame->shown = (*twin)->shown;
        } else {
            frame->shown.function =
                keep_string(heap, walk, "py::", python_word(heap, frame->code, CODE_NAME));
            frame->shown.file =
                keep_string(heap, walk, "", python_word(heap, frame->code, CODE_FILE));
        }
        if (!frame->shown.function || !frame->shown.file ||
            (!(has_twin && (*twin)->position == frame->position) &&
             !find_line(stack, heap, frame, offset)))
            return false;
        *twin = frame;
    }
    return !heap->memory->failed;
}
