// Takes apart one frame of gdb, pt-pmp or a pstack: the text that follows its number.
#pragma once

#include "collapse/format/reader.h"

// Whether it has gdb's "NAME (ARGUMENTS)".
bool gdb_frame_has_arguments(char *text);
// Whether it ends in gdb's "at FILE:LINE" or "from LIBRARY".
bool gdb_frame_has_location(char *text);
// Whether it could end here. The text has single spaces for blanks.
bool gdb_frame_is_complete(char *text);
// Whether `next` is more of it, as gdb or a mail program wraps it.
bool gdb_frame_goes_on(char *text, const struct line *next);
// Changes the text.
frame_id gdb_frame_parse(struct reader *reader, char *text);
