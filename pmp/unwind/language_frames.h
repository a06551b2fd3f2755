// Puts the frames of a process's languages among the native ones of a walk.
#pragma once

#include "pmp/unwind/unwinder.h"

// Set `walk.max_depth`, and leave the rest zero.
struct language_frames {
    const struct languages *languages; // NULL while this does nothing
    struct language_walk walk;
    VEC(const struct runtime *) runtimes; // of each of the walk's frames
    struct stack merged;
};

void language_frames_deinit(struct language_frames *frames);

void language_frames_start(struct language_frames *frames, struct walk_subject subject,
                           const struct stack_memory *memory);
// Notes the walk's newest frame, which is the last of `depth`.
void language_frames_note(struct language_frames *frames, size_t depth, struct native_frame frame);
// Returns `native`, or a stack with both kinds of frame that lasts until the next start.
const struct stack *language_frames_finish(struct language_frames *frames, struct stack *native,
                                           struct stack_memory *memory);
