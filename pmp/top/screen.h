// The terminal of `pmp top`: taking it, giving it back, and reading keys.
#pragma once

#include "pmp/top/view.h"

struct screen;

// NULL unless stdout is a terminal that can show a screen, and pmp is its foreground job.
// Call it before any thread is started.
struct screen *screen_create(bool colour);
// Restores the terminal.
void screen_destroy(struct screen *screen);
// Restores the terminal until the next screen_draw in the foreground. For Ctrl-Z.
void screen_release(struct screen *screen);

// What to poll for keys, or -1 while the terminal is released.
int screen_key_fd(const struct screen *screen);
// The next key's meaning, without waiting. REQUEST_QUIT if the terminal has gone.
enum request screen_next_request(struct screen *screen);

// Whether the window has changed, or was taken away, since the last screen_draw.
bool screen_is_stale(const struct screen *screen);
// `state` is like "PAUSED", and `message` takes the place of the key hints. Either may be empty.
void screen_draw(struct screen *screen, struct view *view, const char *state, const char *message);
