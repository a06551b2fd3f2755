#include "collapse/base/decompressor.h"

#include <errno.h>
#include <inttypes.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { PACKED_SIZE = 1 << 16, LONGEST_MAGIC = 6, MAX_XZ_MEMORY = 256 << 20 };

enum progress { GOES_ON, STREAM_ENDED, DAMAGED, NEEDS_MEMORY };

// What is left to read, or to fill.
struct span {
    uint8_t *at;
    size_t size;
};

struct decompressor {
    int fd;
    bool file_ended, in_stream, allows_any_expansion;
    uint64_t file_bytes, content_bytes;
    const struct codec *codec; // of the latest stream; NULL in a file that is not compressed

    z_stream gzip;
    lzma_stream xz;
    ZSTD_DCtx *zstd;

    struct span packed;
    uint8_t buffer[PACKED_SIZE];
};

struct codec {
    const char *name, *tool;
    bool (*owns)(const uint8_t *magic);
    bool (*begin_stream)(struct decompressor *in); // false if memory is short
    enum progress (*step)(struct decompressor *in, struct span *out);
};

static void advance(struct span *span, size_t size)
{
    span->at += size;
    span->size -= size;
}

static bool gzip_owns(const uint8_t *magic)
{
    return memcmp(magic, "\x1f\x8b", 2) == 0;
}

static bool gzip_begin(struct decompressor *in)
{
    enum { WITH_GZIP_HEADER = 16 };
    return (in->gzip.state ? inflateReset(&in->gzip)
                           : inflateInit2(&in->gzip, MAX_WBITS + WITH_GZIP_HEADER)) == Z_OK;
}

static enum progress gzip_step(struct decompressor *in, struct span *out)
{
    in->gzip.next_in = in->packed.at;
    in->gzip.avail_in = in->packed.size;
    in->gzip.next_out = out->at;
    in->gzip.avail_out = out->size;
    int code = inflate(&in->gzip, Z_NO_FLUSH);
    advance(&in->packed, in->gzip.next_in - in->packed.at);
    advance(out, in->gzip.next_out - out->at);
    if (code == Z_OK || code == Z_BUF_ERROR)
        return GOES_ON;
    return code == Z_STREAM_END ? STREAM_ENDED : code == Z_MEM_ERROR ? NEEDS_MEMORY : DAMAGED;
}

// pzstd starts with a frame of the kind that decoders skip.
static bool zstd_owns(const uint8_t *magic)
{
    return memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0 ||
           (magic[0] >> 4 == 5 && memcmp(magic + 1, "\x2a\x4d\x18", 3) == 0);
}

static bool zstd_begin(struct decompressor *in)
{
    in->zstd = in->zstd ?: ZSTD_createDCtx();
    return in->zstd;
}

static enum progress zstd_step(struct decompressor *in, struct span *out)
{
    ZSTD_inBuffer from = {in->packed.at, in->packed.size, 0};
    ZSTD_outBuffer to = {out->at, out->size, 0};
    size_t code = ZSTD_decompressStream(in->zstd, &to, &from);
    advance(&in->packed, from.pos);
    advance(out, to.pos);
    if (!ZSTD_isError(code))
        return code ? GOES_ON : STREAM_ENDED;
    return ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge ? NEEDS_MEMORY
                                                                               : DAMAGED;
}

static bool xz_owns(const uint8_t *magic)
{
    return memcmp(magic, "\3757zXZ", 6) == 0;
}

static bool xz_begin(struct decompressor *in)
{
    return lzma_stream_decoder(&in->xz, MAX_XZ_MEMORY, 0) == LZMA_OK;
}

static enum progress xz_step(struct decompressor *in, struct span *out)
{
    in->xz.next_in = in->packed.at;
    in->xz.avail_in = in->packed.size;
    in->xz.next_out = out->at;
    in->xz.avail_out = out->size;
    lzma_ret code = lzma_code(&in->xz, LZMA_RUN);
    advance(&in->packed, in->xz.next_in - in->packed.at);
    advance(out, in->xz.next_out - out->at);
    if (code == LZMA_MEMLIMIT_ERROR || code == LZMA_MEM_ERROR)
        return NEEDS_MEMORY;
    if (code == LZMA_OK || code == LZMA_BUF_ERROR)
        return GOES_ON;
    return code == LZMA_STREAM_END ? STREAM_ENDED : DAMAGED;
}

static const struct codec codecs[] = {
    {"gzip", "zcat", gzip_owns, gzip_begin, gzip_step},
    {"zstd", "zstdcat --long=31", zstd_owns, zstd_begin, zstd_step},
    {"xz", "xzcat", xz_owns, xz_begin, xz_step},
};

struct decompressor *decompressor_create(int fd)
{
    struct decompressor *in = mem_zeroed(1, sizeof(*in));
    in->fd = fd;
    in->packed.at = in->buffer;
    return in;
}

void decompressor_destroy(struct decompressor *in)
{
    if (!in)
        return;
    inflateEnd(&in->gzip);
    lzma_end(&in->xz);
    ZSTD_freeDCtx(in->zstd);
    close_fd(&in->fd);
    free(in);
}

void decompressor_allow_any_expansion(struct decompressor *in)
{
    in->allows_any_expansion = true;
}

int decompressor_plain_fd(const struct decompressor *in)
{
    return in->codec ? -1 : in->fd;
}

static struct error *read_file(struct decompressor *in, struct span *into)
{
    while (into->size && !in->file_ended) {
        ssize_t got = read(in->fd, into->at, into->size);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_errno("cannot read");
        in->file_ended = !got;
        in->file_bytes += got;
        advance(into, got);
    }
    return NULL;
}

// Afterwards `packed` is too short for a magic number only at the end of the file.
static struct error *refill(struct decompressor *in)
{
    if (in->packed.size >= LONGEST_MAGIC)
        return NULL;
    memmove(in->buffer, in->packed.at, in->packed.size);
    struct span room = {in->buffer + in->packed.size, PACKED_SIZE - in->packed.size};
    TRY(read_file(in, &room));
    in->packed = (struct span){in->buffer, PACKED_SIZE - room.size};
    return NULL;
}

static const struct codec *codec_of(struct span packed)
{
    uint8_t magic[LONGEST_MAGIC] = {0};
    memcpy(magic, packed.at, packed.size < sizeof(magic) ? packed.size : sizeof(magic));
    for (size_t i = 0; i < ARRAY_LEN(codecs); i++)
        if (codecs[i].owns(magic))
            return &codecs[i];
    return NULL;
}

static struct error *read_plain(struct decompressor *in, struct span *out)
{
    size_t size = in->packed.size < out->size ? in->packed.size : out->size;
    memcpy(out->at, in->packed.at, size);
    advance(&in->packed, size);
    advance(out, size);
    return read_file(in, out);
}

static struct error *fault(const struct decompressor *in, const char *what)
{
    return error_new("the %s data is %s, near offset %" PRIu64 " of its content", in->codec->name,
                     what, in->content_bytes);
}

static struct error *over_limit(const struct decompressor *in, const char *what)
{
    return error_new("the %s data %s the limit; if it really is a profile, pipe it through %s",
                     in->codec->name, what, in->codec->tool);
}

static struct error *step(struct decompressor *in, struct span *out)
{
    size_t room = out->size, packed_size = in->packed.size;
    enum progress progress = in->codec->step(in, out);
    in->content_bytes += room - out->size;
    switch (progress) {
    case GOES_ON:
        if (room == out->size && packed_size == in->packed.size)
            return fault(in, "cut short");
        break;
    case STREAM_ENDED:
        in->in_stream = false;
        break;
    case DAMAGED:
        return fault(in, "damaged");
    case NEEDS_MEMORY:
        return over_limit(in, "needs memory beyond");
    }
    bool is_bomb = !in->allows_any_expansion && in->content_bytes > DECOMPRESSOR_FREE_SIZE &&
                   in->content_bytes / DECOMPRESSOR_MAX_EXPANSION > in->file_bytes;
    return is_bomb ? over_limit(in, "expands beyond") : NULL;
}

// Files that were joined with cat are several streams, and zeros may pad each.
static struct error *seek_stream(struct decompressor *in)
{
    if (!*in->packed.at) {
        advance(&in->packed, 1);
        return NULL;
    }
    const struct codec *next = codec_of(in->packed);
    if (!next)
        return fault(in, "cut short or followed by other data");
    in->codec = next;
    in->in_stream = true;
    return next->begin_stream(in) ? NULL : over_limit(in, "needs memory beyond");
}

static struct error *read_content(struct decompressor *in, struct span *out)
{
    if (!in->file_bytes) {
        TRY(refill(in));
        in->codec = codec_of(in->packed);
    }
    if (!in->codec)
        return read_plain(in, out);
    while (out->size) {
        TRY(refill(in));
        if (!in->in_stream && !in->packed.size)
            break;
        TRY(in->in_stream ? step(in, out) : seek_stream(in));
    }
    return NULL;
}

struct error *decompressor_read(struct decompressor *in, void *into, size_t size, size_t *got)
{
    struct span out = {into, size};
    struct error *err = read_content(in, &out);
    *got = size - out.size;
    return err;
}
