// A profile as the page reads it. page/profile.js is the other end, and the two change together.
#pragma once

#include "collapse/base/error.h"
#include "collapse/profile/profile.h"

#include <stdio.h>

struct page_subject {
    const struct profile *profile;
    bool compares;      // threads 0 and 1 hold all of "before" and all of "after"
    bool process_roots; // each stack starts with a process label that the user did not ask for
    // For its stalls; or NULL. It has the same threads in the same order.
    const struct profile *unlabelled;
};

// Writes one JSON object that is safe inside a <script>.
MUST_USE struct error *page_data_write(struct page_subject subject, FILE *out);
