// The recent chunks of a recording, and the one place where they become a profile with names,
// counts and times of its own.
#pragma once

#include "pmp/record/chunk.h"

// As a span of time: all that there is.
enum { WHOLE_WINDOW = 0 };

struct window_config {
    // How far back it reaches. Older chunks are forgotten, which bounds its memory; and each is
    // named as it comes, so that the window can be shown at any moment.
    // With WHOLE_WINDOW it keeps all until it is cleared, and names them only when asked: a JIT may
    // write its map late.
    int64_t span_ns;
    // Gives a copy of the profile with names.
    struct profile *(*name)(void *context, const struct profile *unnamed);
    void *context;
};

// Set `config`, and leave the rest zero.
struct window {
    struct window_config config;
    int64_t start_unix_ns; // of the recording
    VEC(struct chunk *) chunks;
};

// Takes over the chunk that follows the last one.
void window_add(struct window *window, struct chunk *chunk);
// Forgets every chunk, and frees all that it holds.
void window_clear(struct window *window);

// As ledger_show_frames and ledger_list_handles, for the chunks that have no names yet.
void window_show_frames(const struct window *window, struct frame_visitor visitor);
void window_list_handles(const struct window *window, struct int_map *handles);

// A new chunk for about the last `span_ns`, and at least the newest chunk. Its profile has names
// and counts, and times that count from its own start.
struct chunk *window_recent(const struct window *window, int64_t span_ns);
