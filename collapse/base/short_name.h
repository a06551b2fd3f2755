// Fits a function's name into a number of characters, so that its own name stays in sight:
//
//     std::map<int, long, std::less<int> >::lower_bound
//     std::map<…>::lower_bound
//     …lower_bound
//     lower_b…
//
// viewer/page/short_name.js does the same.
#pragma once

#include <stddef.h>

// `room` must be more than the characters of `ellipsis`. The caller frees the result.
char *short_name(const char *name, size_t room, const char *ellipsis);
// The same for a command line or a path, whose start matters too. It loses its middle.
char *short_text(const char *text, size_t room, const char *ellipsis);
