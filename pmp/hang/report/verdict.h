// The first screen: what is proven, then what is most suspect, then what is known of the rest.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Appends whole lines; one that adds to the line above is indented. Some thread must be shown.
void verdict_describe(struct text *out, const struct judgement *judgement);
// The same for JSON, whose strings hold no line ends here: each line becomes a sentence or a
// clause.
void verdict_describe_in_one_line(struct text *out, const struct judgement *judgement);
