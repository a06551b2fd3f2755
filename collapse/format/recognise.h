// Tells a profile's format from its content.
#pragma once

#include "collapse/format/reader.h"

// Leaves the input for that format's reader. Text that no format owns counts as folded stacks.
MUST_USE struct error *recognise_format(struct reader *reader, const struct format **found);
