// Well-known files that pmp does not read. Each function says what a file is and what to do with
// it, or returns NULL.
#pragma once

#include "collapse/base/cursor.h"
#include "collapse/base/json_reader.h"

const char *other_format_by_head(struct bytes head);
const char *other_format_by_json(struct json root);
// A line that marks such a file, whatever else it seems to hold.
const char *other_format_by_title(const char *line);
// A line that is typical of one, but may also stand in a log beside something that pmp reads.
const char *other_format_by_hint(const char *line);
