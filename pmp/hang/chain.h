// Follows a wait from holder to holder, and tells where it ends.
#pragma once

#include "pmp/hang/examine.h"

// Appends the rest of a sentence whose subject is `count` threads that wait like `waiter`, and then
// an indented line for each link of a long chain. Sets each tid that it tells of in `told`.
void chain_tell(struct text *out, const struct hang *hang, const struct hang_thread *waiter,
                size_t count, struct int_map *told);
