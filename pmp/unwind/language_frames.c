#include "pmp/unwind/language_frames.h"

void language_frames_deinit(struct language_frames *frames)
{
    language_walk_deinit(&frames->walk);
    vec_deinit(&frames->runtimes);
    vec_deinit(&frames->merged.frames);
}

void language_frames_start(struct language_frames *frames, struct walk_subject subject,
                           const struct stack_memory *memory)
{
    bool has_any = subject.languages && languages_are_any(subject.languages);
    frames->languages = has_any ? subject.languages : NULL;
    frames->has_steps = false;
    if (!has_any)
        return;
    vec_each(language, &subject.languages->found)
        frames->has_steps |= language->state && language->runtime->frames->at_frame;
    language_walk_start(&frames->walk, subject.target);
    frames->walk.inner_tid = subject.inner_tid;
    frames->walk.is_still = stack_memory_is_still(memory);
    frames->runtimes.len = 0;
}

void language_frames_note(struct language_frames *frames, size_t depth, struct native_frame frame)
{
    if (!frames->languages)
        return;
    frames->walk.native.len = depth - 1;
    vec_push(&frames->walk.native, frame);
}

static void claim_new_frames(struct language_frames *frames, const struct language *language)
{
    if (frames->runtimes.len > frames->walk.frames.len)
        frames->runtimes.len = frames->walk.frames.len;
    while (frames->runtimes.len < frames->walk.frames.len)
        vec_push(&frames->runtimes, language->runtime);
}

enum language_way language_frames_step(struct language_frames *frames,
                                       const struct runtime_frame *frame, bool is_dead_end,
                                       struct registers *caller)
{
    vec_each(language, &frames->languages->found) {
        const struct frame_reader *reader = language->runtime->frames;
        language_step *step = is_dead_end ? reader->at_dead_end : reader->at_frame;
        if (!language->state || !step)
            continue;
        peek_take_failure(&frames->walk.memory);
        enum language_way way = step(language->state, &frames->walk, frame, caller);
        claim_new_frames(frames, language);
        if (way != LANGUAGE_NATIVE)
            return way;
    }
    return LANGUAGE_NATIVE;
}

static int compare_frames(const void *left, const void *right)
{
    const struct language_frame *a = ((const struct stack_frame *)left)->named,
                                *b = ((const struct stack_frame *)right)->named;
    return COMPARE(a->host, b->host) ?: COMPARE(a, b);
}

static void merge(struct language_frames *frames, const struct stack *native)
{
    const struct language_walk *walk = &frames->walk;
    size_t own_count = walk->frames.len, native_count = native->frames.len;
    // The languages' frames are put at the end, and taken from there in turn.
    vec_reserve(&frames->merged.frames, native_count + own_count);
    struct stack_frame *merged = frames->merged.frames.data, *own = merged + native_count;
    bool is_sorted = true;
    for (size_t i = 0; i < own_count; i++) {
        own[i] = (struct stack_frame){.runtime = frames->runtimes.data[i],
                                      .named = &walk->frames.data[i]};
        is_sorted &= !i || own[i - 1].named->host <= own[i].named->host;
    }
    if (!is_sorted)
        qsort(own, own_count, sizeof(*own), compare_frames);
    size_t len = 0, next = 0;
    uint64_t sp = 0;
    for (size_t i = 0; i <= native_count; i++) {
        size_t first = next;
        sp = i < native_count ? native->frames.data[i].sp : sp;
        for (; next < own_count && (own[next].named->host == i || i == native_count); next++) {
            merged[len] = own[next];
            merged[len++].sp = sp;
        }
        if (next == first && i < native_count && !walk->native.data[i].is_dropped)
            merged[len++] = native->frames.data[i];
    }
    frames->merged.frames.len = len < walk->max_depth ? len : walk->max_depth;
    frames->merged.end = len > walk->max_depth ? STACK_TOO_DEEP : native->end;
    frames->merged.expected_signal = walk->expected_signal;
    frames->merged.has_heap_frames = walk->relies_on_stillness;
    frames->merged.has_unmarked_callers = walk->has_unmarked_callers;
    frames->merged.clue = walk->clue;
    frames->merged.clue.inner_tid = walk->inner_tid;
    memcpy(frames->merged.marks, walk->marks, sizeof(walk->marks));
}

const struct stack *language_frames_finish(struct language_frames *frames, struct stack *native,
                                           struct stack_memory *memory)
{
    static const enum stack_end ends[] = {[GAP_NEEDS_STILLNESS] = STACK_NEEDS_STILLNESS,
                                          [GAP_FAILED_CHECK] = STACK_FAILED_CHECK,
                                          [GAP_TOO_DEEP] = STACK_TOO_DEEP};
    struct language_walk *walk = &frames->walk;
    if (!frames->languages || native->end == STACK_MISSED)
        return native;
    walk->is_whole = native->end == STACK_COMPLETE;
    vec_each(language, &frames->languages->found) {
        const struct frame_reader *reader = language->runtime->frames;
        if (!language->state || !reader->after_walk || walk->gap)
            continue;
        reader->after_walk(language->state, walk);
        claim_new_frames(frames, language);
    }
    memory->went_beyond |= walk->relies_on_stillness;
    merge(frames, native);
    frames->merged.clue.is_held = memory->is_held;
    if (walk->gap)
        frames->merged.end = ends[walk->gap];
    return &frames->merged;
}
