// One sentence of the verdict, about threads that wait alike, and the lines that add to it.
#pragma once

#include "pmp/hang/examine.h"

struct verdict {
    const struct hang *hang;
    struct text *out;
    struct int_map told; // by tid
    size_t findings;
};

// Tells of the thread and of all that are like it, in the words of the largest group among them.
// It leaves out those that have been told of.
void finding_tell(struct verdict *verdict, const struct hang_thread *lead);
