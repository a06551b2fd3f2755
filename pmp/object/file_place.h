// Where an open file or folder lies, and so which mount its descriptor keeps busy.
//
// Nothing here waits for a file system's server.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct file_place {
    uint64_t mount; // 0 if unknown. Its number is not reused while a descriptor on it is open.
    dev_t device;
    uint64_t inode;
};

// All zeros if `fd` is -1.
struct file_place file_place_of(int fd);

// Whether they are one file, through whichever mounts.
static inline bool file_place_same_inode(struct file_place a, struct file_place b)
{
    return a.device == b.device && a.inode == b.inode;
}

static inline bool file_place_equal(struct file_place a, struct file_place b)
{
    return a.mount == b.mount && file_place_same_inode(a, b);
}

// Whether it has lost its last name.
bool file_is_deleted(int fd);
