// Text on its way to stdout. A reader that stalls must not keep pmp from its harvests and signals.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/text.h"

// All zeros is an empty one.
struct backlog {
    struct text text;
    size_t written;
};

// Writes what can be written without waiting, and empties the text once all of it is.
MUST_USE struct error *backlog_flush(struct backlog *backlog);
