// Lays a view out in ncurses' standard window, whatever its size.
#pragma once

#include "pmp/top/view.h"

struct painter {
    bool has_colour;
    size_t first_rows[2]; // how far each section is scrolled
};

// After ncurses has started.
void painter_init(struct painter *painter, bool wants_colour);
// See screen_draw.
void paint(struct painter *painter, struct view *view, const char *state, const char *message);
