#include "pmp/core/unpack.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { HOLE_SIZE = 4096, CHECKED_EVERY = 16 << 20, LEFT_FREE = 256 << 20 };

struct copy {
    const char *folder;
    int fd;
    uint64_t size;
    uint64_t unchecked; // bytes written since the room was measured
};

// A service may have only its own TMPDIR to write to, and /tmp is often kept in memory.
static struct error *create(struct copy *copy)
{
    const char *given = getenv("TMPDIR");
    copy->folder = given && *given ? given : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    CLEANUP(free_ptr) char *path = mem_printf("%s/pmp-core-XXXXXX", copy->folder);
    copy->fd = mkostemp(path, O_CLOEXEC);
    if (copy->fd < 0)
        return error_errno("cannot unpack it in %s (TMPDIR chooses the folder)", copy->folder);
    unlink(path);
    return NULL;
}

static bool is_zeros(const uint8_t *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static struct error *check_room(struct copy *copy)
{
    struct statvfs disk;
    copy->unchecked = 0;
    if (fstatvfs(copy->fd, &disk) == 0 && disk.f_blocks &&
        (uint64_t)disk.f_bavail * disk.f_frsize < LEFT_FREE)
        return error_new("unpacking it would fill %s; set TMPDIR to a folder with more room",
                         copy->folder);
    return NULL;
}

static struct error *write_stretch(struct copy *copy, const uint8_t *bytes, size_t size)
{
    copy->unchecked += size;
    if (copy->unchecked > CHECKED_EVERY)
        TRY(check_room(copy));
    for (ssize_t done; size; bytes += done, size -= done, copy->size += done)
        if ((done = pwrite(copy->fd, bytes, size, (off_t)copy->size)) <= 0)
            return error_errno("cannot unpack it in %s", copy->folder);
    return NULL;
}

static struct error *append(struct copy *copy, struct bytes block)
{
    size_t start = 0;
    for (size_t at = 0, size; at < block.size; at += size) {
        size = MIN(HOLE_SIZE, block.size - at);
        if (!is_zeros(block.data + at, size))
            continue;
        TRY(write_stretch(copy, block.data + start, at - start));
        copy->size += size;
        start = at + size;
    }
    return write_stretch(copy, block.data + start, block.size - start);
}

static struct error *copy_all(struct input *input, struct copy *copy)
{
    TRY(create(copy));
    for (struct bytes block; (block = input_block(input)).size;)
        TRY(append(copy, block));
    if (ftruncate(copy->fd, (off_t)copy->size) < 0)
        return error_errno("cannot unpack it in %s", copy->folder);
    return NULL;
}

struct error *core_unpack(struct input *input, struct notes *notes, int *fd)
{
    struct copy copy = {.fd = -1};
    struct error *err = copy_all(input, &copy);
    if (err) {
        close_fd(&copy.fd);
        return err;
    }
    CLEANUP(error_destroy_at_exit) struct error *fault = input_failure(input);
    if (fault)
        notes_add(notes, "%s", fault->message);
    *fd = copy.fd;
    return NULL;
}
