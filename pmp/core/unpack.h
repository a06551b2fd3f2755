// Makes a core that is compressed, or comes through a pipe, into a file that can be read anywhere.
#pragma once

#include "collapse/base/input.h"
#include "collapse/base/notes.h"

// The descriptor of a nameless file in TMPDIR or /var/tmp, in which pages of zeros take no room. If
// the input ends in a fault, it has all before that, and a note says so. It never fills the disk.
MUST_USE struct error *core_unpack(struct input *input, struct notes *notes, int *fd);
