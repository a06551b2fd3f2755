// What the reader of every format works with: its input, the profile so far, and shared steps.
#pragma once

#include "collapse/base/input.h"
#include "collapse/base/json_reader.h"
#include "collapse/format/format.h"

// Beyond these, sums could overflow. They are 73 years, and more than any 64-bit count.
#define READER_MAX_NS (INT64_MAX / 4)
#define READER_MAX_WEIGHT 1e30L

struct reader {
    struct input *input;
    const char *path;
    struct read_options options;
    struct notes *notes;
    struct profile *profile;

    bool removes_styling, removes_prefixes; // from each line
    const char *other_format;               // what to say if no line is understood, or NULL

    // Text readers count lines here, and the caller reports them.
    size_t understood, skipped, first_skipped;
    bool leaves_data_out; // as of another tool's file, with its markers or its other measures

    struct json_document document;
    struct text scratch;
    struct int_map demangled; // from one name to another
};

void reader_deinit(struct reader *reader);

// A warning that names the file.
void reader_note(struct reader *reader, const char *fmt, ...) PRINTF_LIKE(2, 3);
// The next line, without what a terminal, a log or a mail added. `line` starts as all zeros.
bool reader_line(struct reader *reader, struct line *line);
void reader_skip(struct reader *reader, const struct line *line);
MUST_USE struct error *line_error(const struct line *line, const char *fmt, ...) PRINTF_LIKE(2, 3);

// The whole input as JSON.
MUST_USE struct error *reader_json(struct reader *reader, struct json *root);
// A JSON string as a string of the profile; any other value is the empty one.
string_id reader_string(struct reader *reader, struct json value);

// Interns a frame of another tool's, demangled and with the kind that its name implies.
frame_id reader_frame(struct reader *reader, struct frame frame);
// The module at `path`; a build id may be 0.
module_id reader_module(struct reader *reader, string_id path, string_id build_id);
// A frame that has only an address, named like "libc.so.6+0x1230".
frame_id reader_unnamed_frame(struct reader *reader, module_id module, uint64_t address);
// The frame for a symbol as a tool printed it, which is tidied in place. One that the tool did not
// know is named after its module, "[libc.so.6]", or else "[unknown]".
frame_id reader_symbol(struct reader *reader, char *symbol, struct frame frame);
// Sets the file and line from "FILE:LINE[:COLUMN]", and says whether `place` has that form.
bool reader_source(struct reader *reader, const char *place, struct frame *frame);
// The process or thread id at the start of the text, or 0.
int32_t reader_id(const char *text);
void reader_set_task(struct thread_key *key, uint64_t id);
// The stack of these frames, which are listed leaf first.
stack_id reader_stack(struct reader *reader, const frame_list *frames);
// Adds a run. A final frame like "[running]" becomes its state, and "[queued]" before that, or in
// its place, becomes its part.
void reader_add(struct reader *reader, thread_id thread, struct run run);

// Rounds a time, and keeps it within READER_MAX_NS of zero.
int64_t reader_ns(long double ns);
// For a reader whose times have any origin and order: starts them at zero and sets the duration.
void reader_settle_times(struct reader *reader);
