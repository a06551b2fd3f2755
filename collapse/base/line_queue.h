// Lines for a reader that may stop reading, or go away. Neither may hold up the work that they tell
// of.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/text.h"

// Set `fd`, and the rest to zeros.
struct line_queue {
    int fd;
    struct text unsent; // lines may also be appended here, for the next send
    size_t dropped;     // for want of room
    int error;          // of the write that has failed; none is tried after it
};

// `line` ends in a newline.
void line_queue_add(struct line_queue *queue, const char *line);
// Writes as much as the reader takes at once.
void line_queue_send(struct line_queue *queue);
// Waits a little for the reader, and frees the queue. Fails if any line was lost.
MUST_USE struct error *line_queue_close(struct line_queue *queue, const char *name);
