// Reads a file's bytes, and undoes gzip, zstd or xz if that is what they start with.
#pragma once

#include "collapse/base/error.h"

// Compressed data may expand to the first of these or, if that is more, by the second.
enum { DECOMPRESSOR_FREE_SIZE = 1 << 30, DECOMPRESSOR_MAX_EXPANSION = 500 };

struct decompressor;

// Takes over `fd`.
struct decompressor *decompressor_create(int fd);
void decompressor_destroy(struct decompressor *decompressor);
// For a caller that keeps only what it has room for.
void decompressor_allow_any_expansion(struct decompressor *decompressor);
// After a read: the descriptor, if the file is not compressed; otherwise -1.
int decompressor_plain_fd(const struct decompressor *decompressor);

// `*got` is less than `size` only at the end, or with an error.
MUST_USE struct error *decompressor_read(struct decompressor *decompressor, void *into, size_t size,
                                         size_t *got);
