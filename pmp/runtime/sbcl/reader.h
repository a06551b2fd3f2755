// Lisp's frames in SBCL. Each is a native frame, so a copy of the stack is enough.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader sbcl_frame_reader;

struct sbcl_places {
    struct address_range text_space, dynamic_space;
    struct address_range entry; // the function through which C calls Lisp
    uint64_t packages_addr;     // of lisp_package_vector
};

// As the reader's `open`, but it checks nothing.
void *sbcl_open(struct sbcl_places places);
