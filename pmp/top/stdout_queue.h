// Text on its way to stdout. A reader that stalls must not keep pmp from its chunks and signals.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/text.h"

// All zeros is an empty one.
struct stdout_queue {
    struct text text;
    size_t written;
};

// Writes what can be written without waiting, and empties the text once all of it is.
MUST_USE struct error *stdout_queue_flush(struct stdout_queue *stdout_queue);
