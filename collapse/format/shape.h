// Tells lines by their shape, as scanf would, and fast enough for every line of a large file.
//
//     a space   one or more blanks         %a   letters
//     %d        decimal digits             %w   a word, up to a blank or the shape's next character
//     %x        hexadecimal digits         %*   anything, up to where the rest fits, which must
//                                               start with a plain character
#pragma once

#include <stdbool.h>
#include <stddef.h>

// What follows the shape, if the text starts with it; otherwise NULL.
char *shape_skip(const char *text, const char *shape);
// The same for the first that fits, of a list that ends in NULL.
char *shape_skip_any(const char *text, const char *const *shapes);
// Whether the whole text has the shape.
bool shape_is(const char *text, const char *shape);

#define SHAPES(...) ((const char *const[]){__VA_ARGS__, NULL})
