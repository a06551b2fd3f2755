// For parsers that read through a descriptor.
#pragma once

#include "collapse/base/input.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A new descriptor of a file with this content.
static inline int as_file(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    return fd;
}

static inline struct input *as_input(const void *data, size_t size)
{
    int fd = as_file(data, size);
    lseek(fd, 0, SEEK_SET);
    return input_create(fd);
}
