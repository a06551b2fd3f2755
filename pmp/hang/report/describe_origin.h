// Words for what a snapshot says of itself: when it was taken, and whether its core is whole.
#pragma once

#include "collapse/base/text.h"
#include "pmp/hang/snapshot.h"

// "Taken at ... on ...", without a line's end; or nothing.
void describe_origin(struct text *out, const struct snapshot *snapshot);
// A whole line of a verdict, or nothing.
void describe_cut(struct text *out, const struct origin *origin);
