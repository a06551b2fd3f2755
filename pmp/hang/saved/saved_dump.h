// A snapshot as a JSON file. docs/formats.md describes it.
#pragma once

#include "collapse/base/input.h"
#include "pmp/hang/snapshot.h"

// It changes only if an earlier pmp would misread the file. Members that it does not know it skips.
enum { SAVED_DUMP_VERSION = 1 };

// `verdict` is for whoever looks into the file, and is not read back.
void saved_dump_write(const struct snapshot *snapshot, const char *verdict, FILE *out);

// Whether a file that starts so is one.
bool saved_dump_owns_head(struct bytes head);
// The snapshot's profile is marked, and its rows are fit to be judged, whatever the file holds.
MUST_USE struct error *saved_dump_read(struct input *input, struct snapshot **out);
