#include "pmp/runtime/frame_reader.h"

enum { KEPT_NAMES_SIZE = 4 << 20 };

void language_walk_start(struct language_walk *walk, const struct target *target)
{
    peek_start(&walk->memory, target);
    walk->native.len = walk->frames.len = walk->kept_size = 0;
    walk->is_whole = walk->relies_on_stillness = walk->has_unmarked_callers = false;
    walk->gap = GAP_NONE;
    walk->expected_signal = 0;
    walk->clue = (struct task_clue){0};
    memset(walk->marks, 0, sizeof(walk->marks));
}

void language_walk_deinit(struct language_walk *walk)
{
    peek_deinit(&walk->memory);
    vec_deinit(&walk->native);
    vec_deinit(&walk->frames);
    text_deinit(&walk->name);
    free(walk->kept_names);
}

const char *language_walk_keep(struct language_walk *walk, const char *text)
{
    size_t size = strlen(text) + 1;
    if (size > KEPT_NAMES_SIZE - walk->kept_size) {
        walk->gap = GAP_TOO_DEEP;
        return NULL;
    }
    // Only the pages that are used take memory.
    walk->kept_names = walk->kept_names ?: mem_resize(NULL, KEPT_NAMES_SIZE, 1);
    walk->kept_size += size;
    return memcpy(walk->kept_names + walk->kept_size - size, text, size);
}

void language_walk_add(struct language_walk *walk, struct language_frame frame)
{
    frame.host = walk->native.len - 1;
    language_walk_add_at(walk, frame);
}

void language_walk_add_at(struct language_walk *walk, struct language_frame frame)
{
    frame.function = language_walk_keep(walk, frame.function);
    frame.file = frame.file && *frame.file ? language_walk_keep(walk, frame.file) : NULL;
    if (frame.function && walk->frames.len <= walk->max_depth)
        vec_push(&walk->frames, frame);
}
