// The first screen: what is proven, then what is most suspect, then what is known of the rest.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Appends whole lines; one that adds to the line above is indented. Some thread must be shown.
void verdict_describe(struct text *out, const struct judgement *judgement);
