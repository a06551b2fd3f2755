// The table of profile formats.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

#include <stdio.h>

// Writers stream to `out` and need not check their writes. Labels are already in the stacks.
typedef struct error *format_writer(const struct profile *profile, FILE *out, struct notes *notes);
typedef struct error *format_diff_writer(const struct profile *before, const struct profile *after,
                                         FILE *out, struct notes *notes);

struct format {
    const char *name;
    const char *suffixes[4]; // of the file names that choose it for writing
    const char *viewer;      // what opens it; a printf format that takes the file name
    bool always_gzipped;
    bool keeps_threads; // it tells threads and processes apart without labels
    bool keeps_times;
    bool keeps_everything; // labels can be added when it is read, so none are written into it
    format_writer *write;
    format_diff_writer *write_diff;
};

// The rows, up to one whose name is NULL.
extern const struct format formats[];

const struct format *format_by_name(const char *name);
// The format with the longest suffix that ends `path`, a final ".gz" aside; or NULL.
const struct format *format_by_path(const char *path);

format_writer folded_write;
