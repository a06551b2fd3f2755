// One file as it is being read, and the steps that readers share.
#pragma once

#include "collapse/base/json_reader.h"
#include "collapse/format/read.h"

// Beyond these, sums could overflow. They are 73 years, and more than any 64-bit count.
#define READING_MAX_NS (INT64_MAX / 4)
#define READING_MAX_WEIGHT 1e30L

struct reading {
    struct input *input;
    const char *path;
    struct read_options options;
    struct notes *notes;
    struct profile *profile;

    // Text readers count lines here, and the caller reports them.
    size_t understood, skipped, first_skipped;

    struct json_document document;
    struct text scratch;
};

void reading_deinit(struct reading *reading);

// A warning that names the file.
void reading_note(struct reading *reading, const char *fmt, ...) PRINTF_LIKE(2, 3);
void reading_skip(struct reading *reading, const struct line *line);
MUST_USE struct error *line_error(const struct line *line, const char *fmt, ...) PRINTF_LIKE(2, 3);

// The whole input as JSON.
MUST_USE struct error *reading_json(struct reading *reading, struct json *root);
// A JSON string as a string of the profile; any other value is the empty one.
string_id reading_string(struct reading *reading, struct json value);

// Interns a frame of another tool's, with the kind that its name implies.
frame_id reading_frame(struct reading *reading, struct frame frame);
// The module at `path`; a build id may be 0.
module_id reading_module(struct reading *reading, string_id path, string_id build_id);
// A frame that has only an address, named like "libc.so.6+0x1230".
frame_id reading_unnamed_frame(struct reading *reading, module_id module, uint64_t address);
// The frame for a symbol as a tool printed it, which is tidied in place. One that the tool did not
// know is named after its module, "[libc.so.6]", or else "[unknown]".
frame_id reading_symbol(struct reading *reading, char *symbol, struct frame frame);
// Sets the file and line from "FILE:LINE[:COLUMN]", and says whether `place` has that form.
bool reading_source(struct reading *reading, const char *place, struct frame *frame);
// The process or thread id at the start of the text, or 0.
int32_t reading_id(const char *text);
// The stack of these frames, which are listed leaf first.
stack_id reading_stack(struct reading *reading, const frame_list *frames);
// Adds a run. A final frame like "[running]" becomes its state.
void reading_add(struct reading *reading, thread_id thread, struct run run);

// Rounds a time, and keeps it within READING_MAX_NS of zero.
int64_t reading_ns(long double ns);
// For a reader whose times have any origin and order: starts them at zero and sets the duration.
void reading_settle_times(struct reading *reading);
