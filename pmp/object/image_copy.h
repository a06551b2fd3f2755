// Rebuilds an ELF file from a process's memory: the vdso, or a deleted file that cannot be opened.
#pragma once

#include "pmp/target/target.h"

// A file in memory that holds each mapped part at its offset, or -1. It has the unwind tables and
// dynamic symbols, and no sections unless those were mapped. `head_row` maps the file's start.
int image_copy(const struct target *target, const struct maps *maps,
               const struct map_row *head_row);
// The same of no more than its first bytes, for its layout and its build id.
int image_copy_head(struct bytes head);
