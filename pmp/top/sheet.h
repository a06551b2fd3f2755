// What one view of `pmp top` says, as text that is not yet fitted to any window.
#pragma once

#include "collapse/base/text.h"
#include "collapse/base/vec.h"

struct row {
    char *cells;        // the columns before the name
    char *name;         // of a function
    double cpu, queued; // in threads, if the section has parts
    struct text remark;
    int64_t tid; // in a table of threads
};

struct section {
    struct text title;
    const char *heading;       // of the columns before the name
    const char *parts_heading; // of two more, for `cpu` and `queued`; NULL if it has no parts
    const char *name_heading;
    VEC(struct row) rows;
};

// All zeros is an empty one. A section without a heading is not in use.
struct sheet {
    struct section sections[2];
};

void section_truncate(struct section *section, size_t count);
void sheet_deinit(struct sheet *sheet);
// Appends the sheet as plain lines. Parts come last in theirs, so that scripts find the other
// columns in the same places with or without them.
void sheet_print(const struct sheet *sheet, struct text *out);
