// Takes off a line what a terminal, a log or a mail has added to it.
#pragma once

#include "collapse/base/input.h"

// Colour codes, links and no-break spaces.
void line_remove_styling(struct line *line);

// A mail's quote marks, and a log's time, host and source. Says whether there were any.
// syslog packs a message of several lines into one; `line` is then the first of them.
bool line_remove_prefix(struct line *line);
// Moves on to the next of those, if there is one.
bool line_unpack_next(struct line *line);
