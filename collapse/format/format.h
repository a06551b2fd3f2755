// The table of profile formats.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

#include <stdio.h>

struct line;
struct reader;

struct read_options {
    const struct format *format; // NULL to go by the content
    const char *choice;          // which of several measures to read, or NULL
    // Without times, memory follows the distinct stacks and not the samples.
    bool wants_times;
    bool wants_holders; // and so times too, if the file has any holder
    // If not NULL, gets the file's format; or NULL if the file holds more than pmp has read.
    const struct format **whole_format;
};

// Writers stream to `out` and need not check their writes. Labels are already in the stacks.
typedef struct error *format_writer(const struct profile *profile, FILE *out, struct notes *notes);
typedef struct error *format_diff_writer(const struct profile *before, const struct profile *after,
                                         FILE *out, struct notes *notes);
// Fills `reader->profile`. An error says where in the input, and the caller names the file.
typedef struct error *format_reader(struct reader *reader);
typedef bool format_line_test(struct line *line);

struct format {
    const char *name;
    const char *suffixes[4]; // of the file names that choose it for writing
    const char *viewer;      // what opens it; a printf format that takes the file name
    bool always_gzipped;
    bool keeps_threads; // it tells threads and processes apart without labels
    bool keeps_times;
    bool keeps_parts;      // it tells cpu from queued without labels
    bool keeps_holders;    // and commands, and all else that stalls are found by
    bool keeps_everything; // labels can be added when it is read, so none are written into it
    bool has_choice;       // a file may hold several measures, and --from NAME:MEASURE picks one
    bool is_dump;          // a person may have pasted it, so any line may bear a log's prefix
    format_writer *write;
    // If not NULL, it is used instead, and adds the enum label bits itself.
    struct error *(*write_labelling)(const struct profile *profile, unsigned labels, FILE *out);
    format_diff_writer *write_diff;

    format_reader *read;
    // How the content gives the format away; at most one is set.
    const char *json_key;                     // a JSON object that has this member
    bool (*owns_head)(struct reader *reader); // binary data
    format_line_test *owns_line;              // text: the format that owns most lines wins
};

// The rows, up to one whose name is NULL.
extern const struct format formats[];

const struct format *format_by_name(const char *name);
// Whether the name asks for gzip; an error if it asks for any other compression.
MUST_USE struct error *compression_by_path(const char *path, bool *gzip);
// The format with the longest suffix that ends `path` in any case, a final ".gz" aside; or NULL.
const struct format *format_by_path(const char *path);

format_writer folded_write, firefox_write, speedscope_write, pprof_write;
format_diff_writer folded_write_diff;
format_reader folded_read, folded_diff_read, folded_inclusive_read, firefox_read, speedscope_read,
    pprof_read, gdb_read, eu_stack_read, coredump_read, jstack_read, goroutines_read, perf_read;
format_line_test folded_owns_line, folded_diff_owns_line, gdb_owns_line, eu_stack_owns_line,
    coredump_owns_line, jstack_owns_line, goroutines_owns_line, perf_owns_line;
bool pprof_owns_head(struct reader *reader);
