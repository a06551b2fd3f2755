// The names and files of JavaScript functions, by their SharedFunctionInfo.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/v8/heap.h"

// How much of a SharedFunctionInfo, and of a Script, is read each time.
enum { V8_SHARED_BYTES = 64, V8_SCRIPT_BYTES = 80 };

struct v8_lines {
    VEC(uint32_t) counts; // of the line ends before each block of them
};

// All zeros is empty, until `heap` has been read.
struct v8_functions {
    struct v8_heap heap;
    struct int_map by_stamp; // one more than an offset in `names`
    struct text names;
    struct int_map lines_by_source; // one more than a place in `lines`
    VEC(struct v8_lines) lines;
};

void v8_functions_clear(struct v8_functions *functions);
// Its name, and after the NUL its file, which is empty for a built-in one. NULL if it is no
// function. Valid until the next call.
const char *v8_functions_name(struct v8_functions *functions, uint64_t shared);
