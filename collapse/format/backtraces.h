// Turns the numbered frames of a debugger's text into samples: each stack that it prints is one.
#pragma once

#include "collapse/format/reader.h"

// Set `reader`, and leave the rest zero.
struct backtraces {
    struct reader *reader;
    struct thread_key key;
    bool has_header;               // a line introduced the current stack
    size_t header_line, last_line; // of the lines that are not blank
    frame_list frames;             // innermost first
    stack_id lone; // a single frame with no header, until it is known to be a sample
};

void backtraces_deinit(struct backtraces *backtraces);

// Reads "#12 " and moves `*text` past it.
bool backtraces_parse_number(char **text, size_t *number);
// Reads "0x7f12" and moves `*text` past it and the blanks that follow.
bool backtraces_parse_address(char **text);

// Ends the current stack and starts that of this thread.
void backtraces_begin_thread(struct backtraces *backtraces, struct thread_key key);
// Prepares for frame `number`, and says in `*belongs` whether it continues or starts a stack.
// Fails if frames are missing.
MUST_USE struct error *backtraces_expect_frame(struct backtraces *backtraces,
                                               const struct line *line, size_t number,
                                               bool *belongs);
// Marks the current stack as one that did not reach its thread's entry point.
void backtraces_truncate(struct backtraces *backtraces);
void backtraces_end_stack(struct backtraces *backtraces);
// Reads the next line, as plain text.
bool backtraces_line(struct backtraces *backtraces, struct line *line);
// After the last line. Fails if that began a thread.
MUST_USE struct error *backtraces_finish(struct backtraces *backtraces);
