// Inflates a zlib stream only as far as it is read, if need be ahead of its reader.
#pragma once

#include "collapse/base/cursor.h"

struct inflater;

// NULL if `packed` cannot inflate to `size` bytes. It must outlive the result.
struct inflater *inflater_create(struct bytes packed, uint64_t size);
void inflater_destroy(struct inflater *inflater);

// The start of the content: at least `size` bytes, unless it is shorter or damaged before that.
// Its address never changes.
struct bytes inflater_reach(struct inflater *inflater, uint64_t size);

// Has another thread inflate the first `size` bytes meanwhile.
void inflater_read_ahead(struct inflater *inflater, uint64_t size);
