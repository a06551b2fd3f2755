// --show: turns what is known about a sample into frames and names.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/text.h"
#include "collapse/profile/profile.h"

enum label {
    LABEL_PROCESS = 1 << 0,
    LABEL_PID = 1 << 1,
    LABEL_THREAD = 1 << 2,
    LABEL_TID = 1 << 3,
    LABEL_SYSCALL = 1 << 4,
    LABEL_KERNEL = 1 << 5,
    LABEL_STATE = 1 << 6,
    LABEL_LINE = 1 << 7,
    LABEL_MODULE = 1 << 8,
    LABEL_WAIT = 1 << 9,
    LABEL_HOLDER = 1 << 10, // it needs profile_join_holders
    LABEL_COMMAND = 1 << 11,
    LABEL_NO_DEFAULT = 1 << 12, // --show none
};

// The label that --show spells so, or 0.
unsigned label_by_name(const char *name);

// Fails if a label needs something that the profile does not record.
MUST_USE struct error *labels_check(unsigned labels, const struct profile *profile);

// `labels`, with LABEL_PROCESS if samples come from differently named processes.
unsigned labels_with_default(unsigned labels, const struct profile *profile);

// Adds a frame's file and line to its name, as in "run (worker.py:12)".
void label_append_line(struct text *name, const char *file, uint32_t line);

// A copy whose stacks read: command, process, thread, the stack, system call, kernel frames, wait,
// holder, state.
struct profile *profile_label(const struct profile *profile, unsigned labels);
