// Lisp's frames in SBCL. Each is a native frame, so a copy of the stack is enough.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader sbcl_frame_reader;

// As the reader's `open`, but it checks nothing. `packages_addr` is that of lisp_package_vector.
void *sbcl_open(struct address_range text_space, struct address_range dynamic_space,
                uint64_t packages_addr);
