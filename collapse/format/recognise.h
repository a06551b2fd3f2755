// Tells a profile's format from its content.
#pragma once

#include "collapse/format/reader.h"

// Leaves the input for the reader of that format, or of the one that the options name. Text that no
// format owns counts as folded stacks. Also sets what `reader_line` takes off each line.
MUST_USE struct error *recognise_format(struct reader *reader, const struct format **found);
