#include "collapse/base/output.h"

#include "collapse/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct output {
    char *name;
    char *replaced; // the regular file to replace, with links resolved
    int fd;         // otherwise, where to write in place
    bool rewinds;   // `fd` is a regular file that cannot be replaced
};

struct sink {
    int fd;
    int code; // the errno of the first failed write
    bool gzip;
    z_stream deflater;
};

static void write_all(struct sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size && !sink->code;) {
        ssize_t n = write(sink->fd, (const char *)bytes + done, size - done);
        if (n >= 0)
            done += n;
        else if (errno != EINTR)
            sink->code = errno;
    }
}

static void write_deflated(struct sink *sink, const char *bytes, size_t size, int flush)
{
    unsigned char chunk[1 << 15];
    sink->deflater.next_in = (unsigned char *)bytes;
    sink->deflater.avail_in = size;
    do {
        sink->deflater.next_out = chunk;
        sink->deflater.avail_out = sizeof(chunk);
        deflate(&sink->deflater, flush);
        write_all(sink, chunk, sizeof(chunk) - sink->deflater.avail_out);
    } while (sink->deflater.avail_out == 0);
}

static ssize_t sink_write(void *cookie, const char *bytes, size_t size)
{
    struct sink *sink = cookie;
    if (!sink->gzip)
        write_all(sink, bytes, size);
    for (size_t done = 0; sink->gzip && !sink->code && done < size; done += INT_MAX)
        write_deflated(sink, bytes + done, size - done < INT_MAX ? size - done : INT_MAX,
                       Z_NO_FLUSH);
    return size;
}

static struct error *cannot_write(const struct output *output)
{
    return error_errno("cannot write %s", output->name);
}

static struct error *write_to(const struct output *output, int fd, bool gzip, output_writer *write,
                              const void *context)
{
    enum { WINDOW_WITH_GZIP_HEADER = 15 + 16, MEMORY_LEVEL = 8 };
    struct sink sink = {.fd = fd, .gzip = gzip};
    if (gzip && deflateInit2(&sink.deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                             WINDOW_WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return error_new("cannot compress %s", output->name);

    struct error *err = NULL;
    FILE *stream = fopencookie(&sink, "w", (cookie_io_functions_t){.write = sink_write});
    if (stream) {
        char buffer[1 << 16];
        setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
        err = write(stream, context);
        fclose(stream);
    } else {
        sink.code = errno;
    }
    if (gzip) {
        if (!err)
            write_deflated(&sink, "", 0, Z_FINISH);
        deflateEnd(&sink.deflater);
    }
    errno = sink.code;
    return err ? err : sink.code ? cannot_write(output) : NULL;
}

// Creates a new file in the folder of `path`, with the mode and owner of any file already there.
static int create_beside(const char *path, char **temporary)
{
    unsigned long long unique = getpid();
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0)
        unique ^= (uintptr_t)&unique;
    *temporary = mem_printf("%.*s.pmp-%llx", (int)(path_basename(path) - path), path, unique);
    int fd = open(*temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat old;
    if (fd >= 0 && stat(path, &old) == 0) {
        // Only root may give a file away; anyone else becomes the owner.
        bool same_owner = fchown(fd, old.st_uid, old.st_gid) == 0;
        fchmod(fd, old.st_mode & (same_owner ? 0777 : 0666));
    }
    return fd;
}

static bool can_create_beside(const char *path)
{
    CLEANUP(free_ptr) char *temporary = NULL;
    CLEANUP(close_fd) int fd = create_beside(path, &temporary);
    return fd >= 0 && unlink(temporary) == 0;
}

// Follows the last component while it is a link, even to a file that does not exist yet.
// Gives NULL for the links of /proc/PID/fd, such as /dev/stdout, which name an open file.
static char *follow_links(const char *path)
{
    char *current = mem_strdup(path);
    char target[PATH_MAX];
    struct stat link, proc;
    for (int hops = 0; hops < 40 && lstat(current, &link) == 0 && S_ISLNK(link.st_mode); hops++) {
        ssize_t len = readlink(current, target, sizeof(target));
        CLEANUP(free_ptr) char *from = current;
        if (len <= 0 || (stat("/proc/self", &proc) == 0 && link.st_dev == proc.st_dev))
            return NULL;
        int folder = target[0] == '/' ? 0 : (int)(path_basename(from) - from);
        current = mem_printf("%.*s%.*s", folder, from, (int)len, target);
    }
    return current;
}

static bool is_mount_point(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static struct error *open_path(struct output *output, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return cannot_write(output);
    CLEANUP(free_ptr) char *file = !exists || S_ISREG(status.st_mode) ? follow_links(path) : NULL;
    if (file) {
        if (exists && faccessat(AT_FDCWD, file, W_OK, AT_EACCESS) < 0)
            return cannot_write(output);
        if (!is_mount_point(file) && can_create_beside(file)) {
            output->replaced = mem_strdup(file);
            return NULL;
        }
        if (!exists)
            return cannot_write(output);
        output->rewinds = true;
    }
    output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (file ? 0 : O_APPEND));
    return output->fd < 0 ? cannot_write(output) : NULL;
}

static struct error *open_stdout(struct output *output)
{
    output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (output->fd >= 0 && (fcntl(output->fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return NULL;
    errno = EBADF;
    return cannot_write(output);
}

struct error *output_create(const char *path, struct output **out)
{
    bool standard = strcmp(path, "-") == 0;
    struct output *output = mem_zeroed(1, sizeof(*output));
    output->name = mem_strdup(standard ? "standard output" : path);
    output->fd = -1;
    struct error *err = standard ? open_stdout(output) : open_path(output, path);
    if (err)
        output_destroy(output);
    else
        *out = output;
    return err;
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    close_fd(&output->fd);
    free(output->name);
    free(output->replaced);
    free(output);
}

const char *output_name(const struct output *output)
{
    return output->name;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool output_is_stdout(const struct output *output)
{
    struct stat own, standard;
    return output->fd >= 0 && fstat(output->fd, &own) == 0 &&
           fstat(STDOUT_FILENO, &standard) == 0 && is_same_inode(&own, &standard);
}

bool output_is_terminal(const struct output *output)
{
    return output->fd >= 0 && isatty(output->fd);
}

bool output_is_file(const struct output *output)
{
    return output->replaced || output->rewinds;
}

// False unless it is a regular file that exists.
static bool stat_file(const struct output *output, struct stat *status)
{
    return (output->replaced ? stat(output->replaced, status) : fstat(output->fd, status)) == 0 &&
           S_ISREG(status->st_mode);
}

bool output_replaces(const struct output *output, const char *path)
{
    struct stat own, other;
    return output_is_file(output) && stat_file(output, &own) &&
           (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) == 0 &&
           is_same_inode(&own, &other);
}

static bool stat_folder_of(const char *path, struct stat *status)
{
    CLEANUP(free_ptr) char *folder = mem_printf("%.*s.", (int)(path_basename(path) - path), path);
    return stat(folder, status) == 0;
}

// For files that do not exist yet.
static bool is_same_place(const char *a, const char *b)
{
    struct stat a_folder, b_folder;
    return strcmp(path_basename(a), path_basename(b)) == 0 && stat_folder_of(a, &a_folder) &&
           stat_folder_of(b, &b_folder) && is_same_inode(&a_folder, &b_folder);
}

static bool appends(const struct output *output)
{
    return fcntl(output->fd, F_GETFL) & O_APPEND;
}

bool outputs_collide(const struct output *first, const struct output *second)
{
    struct stat a, b;
    if (!stat_file(first, &a) || !stat_file(second, &b))
        return first->replaced && second->replaced &&
               is_same_place(first->replaced, second->replaced);
    return is_same_inode(&a, &b) && (output_is_file(first) || output_is_file(second) ||
                                     (appends(first) && !appends(second)));
}

struct error *output_write(struct output *output, bool gzip, output_writer *write,
                           const void *context)
{
    if (!output->replaced) {
        if (output->rewinds && (ftruncate(output->fd, 0) < 0 || lseek(output->fd, 0, SEEK_SET) < 0))
            return cannot_write(output);
        return write_to(output, output->fd, gzip, write, context);
    }
    CLEANUP(free_ptr) char *temporary = NULL;
    int fd = create_beside(output->replaced, &temporary);
    if (fd < 0)
        return cannot_write(output);
    struct error *err = write_to(output, fd, gzip, write, context);
    // A network file system may report a full disk only now.
    if (close(fd) < 0 && !err)
        err = cannot_write(output);
    if (!err && rename(temporary, output->replaced) < 0)
        err = cannot_write(output);
    if (err)
        unlink(temporary);
    return err;
}
