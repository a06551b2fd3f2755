// Copies stacks and threads from one profile to another, each once, and may rewrite frames on the
// way. Merging, filtering, labelling and naming are all built on it.
#pragma once

#include "collapse/profile/profile.h"

struct copier;

// Appends what stands for `frame` (of copier->from) to `parent` (of copier->to), and returns the
// result: `parent` itself drops the frame.
typedef stack_id copier_rewrite(struct copier *copier, stack_id parent, frame_id frame);

struct copier {
    const struct profile *from; // must not grow while the copier lives
    struct profile *to;
    copier_rewrite *rewrite; // NULL copies each frame as it is
    void *context;           // for `rewrite`
    bool drops_handles;      // so that a file is one module, however often it was opened

    uint32_t *strings, *frames, *stacks; // ids in `to`, plus `base`; less is an id not yet copied
    uint32_t base, highest;
    VEC(stack_id) path;
};

void copier_init(struct copier *copier, const struct profile *from, struct profile *to);
void copier_deinit(struct copier *copier);
// Goes on into another profile. Unlike a new copier, this costs nothing for the size of `from`.
void copier_redirect(struct copier *copier, struct profile *to);

// Gives `to` the unit, flags, times and accounts of `from`.
void copier_info(struct copier *copier);
string_id copier_string(struct copier *copier, string_id id);
// The frame as it is, whatever `rewrite` does.
frame_id copier_frame(struct copier *copier, frame_id id);
stack_id copier_stack(struct copier *copier, stack_id id);
thread_id copier_thread(struct copier *copier, const struct thread *thread);
// The run with its stack and its wait copied.
struct run copier_run(struct copier *copier, struct run run);
// Copies every run of every thread.
void copier_all_runs(struct copier *copier);

// The whole profile, with its samples and its accounts.
struct profile *profile_copy(const struct profile *profile);
