// Copies stacks and threads from one profile to another, each once, and may rewrite frames on the
// way. Merging, filtering, labelling and naming are all built on it.
#pragma once

#include "collapse/profile/profile.h"

struct copier;

// Appends what stands for `frame` (of copier->from) to `parent` (of copier->to), and returns the
// result: `parent` itself drops the frame.
typedef stack_id copier_rewrite(struct copier *copier, stack_id parent, frame_id frame);
// Changes `copy`, which is otherwise ready for copier->to.
typedef void copier_amend(struct copier *copier, const struct awaited *original,
                          struct awaited *copy);

struct copier {
    const struct profile *from; // must not grow while the copier lives
    struct profile *to;
    copier_rewrite *rewrite; // NULL copies each frame as it is
    copier_amend *amend;     // may be NULL
    void *context;           // for those two
    bool drops_handles;      // so that a file is one module, however often it was opened

    // Ids in `to`, plus `base`; less is an id not yet copied.
    uint32_t *strings, *frames, *stacks, *awaited;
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
awaited_id copier_awaited(struct copier *copier, awaited_id id);
thread_id copier_thread(struct copier *copier, const struct thread *thread);
// The run with all that it refers to copied.
struct run copier_run(struct copier *copier, struct run run);
// Copies every run of every thread.
void copier_all_runs(struct copier *copier);

// The whole profile, with its samples and its accounts.
struct profile *profile_copy(const struct profile *profile);
