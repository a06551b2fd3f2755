// A file to read, by lines or whole. Compression, UTF-16 and byte order marks are undone on the
// way.
//
// A failure ends the input early and stays in it: ask input_failure once reading has stopped.
#pragma once

#include "collapse/base/cursor.h"
#include "collapse/base/error.h"

enum {
    INPUT_HEAD_SIZE = 1 << 20,
    INPUT_MAX_PREVIEW = 64 << 20,
    INPUT_MAX_LINE = 64 << 20,
    INPUT_MAX_WHOLE = 1 << 30,
};

// A line without its end and the blanks around it. The text ends in NUL, may be changed, and lasts
// until the next read.
struct line {
    char *text;
    size_t len;
    size_t number; // from 1
    bool is_indented;
    bool is_cut; // the input ended before the line did
    // For those who take a mail's or a log's prefix off it.
    size_t quote_marks;
    char *packed; // further lines that a log had put into this one, or NULL
};

struct input;

// "-" is stdin.
MUST_USE struct error *input_open(const char *path, struct input **out);
// What messages call the input at `path`.
const char *input_display_name(const char *path);
// Takes over `fd`.
struct input *input_create(int fd);
void input_destroy(struct input *input);
DEFINE_CLEANUP(struct input, input_destroy)

// Before any other read: about the first INPUT_HEAD_SIZE bytes, which stay unread.
struct bytes input_head(struct input *input);
// Before any other read: shows `visit` the lines that are not empty, until it returns false or
// INPUT_MAX_PREVIEW bytes have passed. They stay unread.
void input_preview(struct input *input, bool (*visit)(struct line *line, void *context),
                   void *context);
// Reads the next line. `line` starts as all zeros.
bool input_line(struct input *input, struct line *line);
// Makes these bytes the line's text, without the blanks around them.
void line_set_text(struct line *line, char *start, char *end);
// Everything not yet read, followed by a NUL. It lasts as long as the input.
MUST_USE struct error *input_whole(struct input *input, struct bytes *whole);
// The next bytes, until the next read; none at the end. They may expand beyond any limit.
struct bytes input_block(struct input *input);
// After input_head: the descriptor, if reading that from its start gives the same bytes; or -1.
int input_plain_fd(const struct input *input);
// Hands over the failure that ended the input, if any.
MUST_USE struct error *input_failure(struct input *input);
