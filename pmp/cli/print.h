// Messages on stderr. Control codes in them are made harmless.
#pragma once

#include "collapse/base/notes.h"

#include <stdbool.h>

// Prints "pmp: ", the message and a newline.
void print_message(const char *fmt, ...) PRINTF_LIKE(1, 2);
// Prints the warnings that have not been printed yet.
void print_notes(struct notes *notes);
// Shows a line that the next one, or any message, replaces. Only on a foreground terminal.
void print_progress(const char *fmt, ...) PRINTF_LIKE(1, 2);
void print_progress_clear(void);
// Whether `fd` is a terminal on which the user accepts colour.
bool print_wants_colour(int fd);
// The width of the terminal on `fd`, or 0 if it is none.
int print_columns(int fd);
