// Words for what a snapshot says of itself: when it was taken, and of which crash.
#pragma once

#include "collapse/base/text.h"
#include "pmp/hang/judge/judgement.h"

// "Taken at ... on ...", without a line's end; or nothing.
void describe_origin(struct text *out, const struct snapshot *snapshot);
// Whole lines of a verdict, or nothing.
void describe_crash(struct text *out, const struct snapshot *snapshot);
void describe_cut(struct text *out, const struct origin *origin);

// "SIGSEGV"; NULL for one that leaves no core.
const char *crash_signal_name(int signal);
// "fault", "raised", "sent" or "kernel"; NULL if it is unexplained.
const char *crash_cause_name(enum crash_cause cause);
