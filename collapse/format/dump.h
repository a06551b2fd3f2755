// Turns the numbered frames of a debugger's text into samples: each stack that it prints is one.
#pragma once

#include "collapse/format/reading.h"

// Set `reading`, and leave the rest zero.
struct dump {
    struct reading *reading;
    struct thread_key key;
    bool has_header;               // a line introduced the current stack
    size_t header_line, last_line; // of the lines that are not blank
    frame_list frames;             // innermost first
    stack_id lone; // a single frame with no header, until it is known to be a sample
};

void dump_deinit(struct dump *dump);

// Reads "#12 " and moves `*text` past it.
bool dump_parse_number(char **text, size_t *number);
// Reads "0x7f12" and moves `*text` past it and the blanks that follow.
bool dump_parse_address(char **text);

// Ends the current stack and starts that of this thread.
void dump_begin_thread(struct dump *dump, struct thread_key key);
// Prepares for frame `number`, and says in `*belongs` whether it continues or starts a stack.
// Fails if frames are missing.
MUST_USE struct error *dump_expect_frame(struct dump *dump, const struct line *line, size_t number,
                                         bool *belongs);
// Marks the current stack as one that did not reach its thread's entry point.
void dump_truncate(struct dump *dump);
void dump_end_stack(struct dump *dump);
// Reads the next line, as plain text.
bool dump_line(struct dump *dump, struct line *line);
// After the last line. Fails if that began a thread.
MUST_USE struct error *dump_finish(struct dump *dump);
