// What is mapped where in a process, and the text of /proc/PID/maps that says so.
#pragma once

#include "collapse/base/text.h"
#include "collapse/base/vec.h"

#include <stdint.h>
#include <sys/types.h>

#define VDSO_PATH "[vdso]"

struct map_row {
    uint64_t start, end, file_offset;
    dev_t device;
    uint64_t inode; // 0 if no file is behind it
    bool is_executable, is_readable, is_shared;
    const char *path; // without " (deleted)"; "" or like "[vdso]" for no file
};

struct maps {
    struct text text;         // what the rows' paths point into
    VEC(struct map_row) rows; // in order of address
};

// Makes the rows from `maps->text`, which it changes.
void maps_parse(struct maps *maps);
void maps_deinit(struct maps *maps);
