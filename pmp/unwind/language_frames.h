// Puts the frames of a process's languages among the native ones of a walk.
#pragma once

#include "pmp/unwind/unwinder.h"

// Set `walk.max_depth`, and leave the rest zero.
struct language_frames {
    const struct languages *languages; // NULL while this does nothing
    bool has_steps;                    // a reader wants to see each frame
    struct language_walk walk;
    VEC(const struct runtime *) runtimes; // of each of the walk's frames
    struct stack merged;
};

void language_frames_deinit(struct language_frames *frames);

void language_frames_start(struct language_frames *frames, struct walk_subject subject,
                           const struct stack_memory *memory);
// Notes the walk's newest frame, which is the last of `depth`.
void language_frames_note(struct language_frames *frames, size_t depth, struct native_frame frame);
// Shows it to the readers of compiled code.
enum language_way language_frames_step(struct language_frames *frames,
                                       const struct runtime_frame *frame, bool is_dead_end,
                                       struct registers *caller);
// Returns `native`, or a stack with both kinds of frame that lasts until the next start.
const struct stack *language_frames_finish(struct language_frames *frames, struct stack *native,
                                           struct stack_memory *memory);
