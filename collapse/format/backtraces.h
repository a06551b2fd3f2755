// Turns the stacks of a thread dump into samples: each stack that it prints is one.
#pragma once

#include "collapse/format/reader.h"

// Set `reader`, and leave the rest zero.
struct backtraces {
    struct reader *reader;

    // The current stack. A reader may add to the key and set the state until it ends.
    struct thread_key key;
    enum thread_state state;
    frame_list frames;     // innermost first
    bool has_header;       // a line introduced it
    size_t tool_limit;     // if not 0, the number of frames at which the tool stops without a word
    bool went_back;        // since its last frame, one with a lower number has come
    bool is_beyond_gap;    // it has ended at missing lines, and its other frames are still coming
    bool is_double_spaced; // a blank line came before its first frame
    bool is_past_blank;    // it is not, and yet one has come since

    struct line line, ahead;
    bool has_ahead;
    bool follows_blank; // `line` does
    size_t header_line; // of a header that no line has followed yet
    struct text unwrapped;

    // Single frames with no header. gdb prints those wherever it stops, so they are samples only
    // in a file that has no others.
    struct int_map lone_counts, leaf_names;
    bool has_real_stacks;

    size_t gaps, first_gap_line, frames_beyond_gaps;
};

void backtraces_deinit(struct backtraces *backtraces);

// Moves `backtraces->line` to the next line that is not blank.
bool backtraces_next_line(struct backtraces *backtraces);

typedef bool backtraces_wrap_test(char *so_far, const struct line *next);
// Returns `text`, which lies in the current line, joined with the following lines for as long as
// `goes_on` takes them for its wrapped rest. It may be changed, and has single spaces for blanks.
// The current line's own text is no longer valid.
char *backtraces_unwrap(struct backtraces *backtraces, const char *text,
                        backtraces_wrap_test *goes_on);
// Whether a bracket that the text opens is still open at its end.
bool backtraces_has_open_bracket(const char *text);

// Reads "#12 " and moves `*text` past it.
bool backtraces_parse_number(char **text, size_t *number);
// Reads "0x7f12" and moves `*text` past it and the blanks that follow.
bool backtraces_parse_address(char **text);

// Ends the current stack and starts that of this thread.
void backtraces_begin_thread(struct backtraces *backtraces, struct thread_key key);
// Whether frame `number` continues or starts a stack. If it does not, the line has been counted.
bool backtraces_expect_frame(struct backtraces *backtraces, size_t number);
// The same for a frame that has no number, and so needs a header before it.
bool backtraces_expect_unnumbered(struct backtraces *backtraces);
// Ends the current stack as one that did not reach its thread's entry point.
void backtraces_truncate(struct backtraces *backtraces);
// The same, with a warning that its lines are missing.
void backtraces_gap(struct backtraces *backtraces);
void backtraces_end_stack(struct backtraces *backtraces);
// The current line does not belong to the format. If it says that lines were left out of the
// current stack, as "[...]" does, that is a gap.
void backtraces_skip(struct backtraces *backtraces);
// An error, if the input ended in the current line.
MUST_USE struct error *backtraces_refuse_if_cut(const struct backtraces *backtraces);
// After the last line. Fails if that began a thread.
MUST_USE struct error *backtraces_finish(struct backtraces *backtraces);
