// Words for how the threads compare with an earlier dump.
#pragma once

#include "collapse/base/text.h"
#include "pmp/hang/judge/judgement.h"

// Whole lines of a verdict; nothing unless there was such a dump.
void describe_movements(struct text *out, const struct judgement *judgement);
// "has not run", or "have not run", and so on.
const char *movement_words(enum movement movement, size_t threads);
// In JSON; NULL if unknown.
const char *movement_name(enum movement movement);
