// Warnings, gathered for the command line to print. Safe to share between threads.
#pragma once

#include "collapse/base/memory.h"

#include <stdbool.h>

struct notes;

struct notes *notes_create(void);
void notes_destroy(struct notes *notes);
DEFINE_CLEANUP(struct notes, notes_destroy)

// Adds one line, unless the same one came before. `notes` may be NULL, to discard it.
void notes_add(struct notes *notes, const char *fmt, ...) PRINTF_LIKE(2, 3);
// For a line whose figures differ from one time to the next. True only the first time.
bool notes_raise_topic(struct notes *notes, const char *topic);
// The oldest line not yet taken, or NULL. It stays valid until notes_destroy.
const char *notes_take(struct notes *notes);
