// Words for the signal that ended the process of a core.
#pragma once

#include "collapse/base/text.h"
#include "pmp/hang/snapshot.h"

// Whole lines of a verdict, or nothing.
void describe_crash(struct text *out, const struct snapshot *snapshot);

// "SIGSEGV"; NULL for one that leaves no core.
const char *crash_signal_name(int signal);
// "fault", "raised", "sent" or "kernel"; NULL if it is unexplained.
const char *crash_cause_name(enum crash_cause cause);
