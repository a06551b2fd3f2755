#include "collapse/base/input.h"

#include "collapse/base/decompressor.h"
#include "collapse/base/text.h"
#include "collapse/base/utf16.h"
#include "collapse/base/vec.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 17 };
enum encoding { ENCODING_UNSEEN, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE };

struct input {
    struct decompressor *file;
    uint64_t bytes_read;
    bool ended;
    struct error *failure;

    enum encoding encoding;
    uint32_t high_surrogate;
    char line_end;

    struct text buffer;
    size_t start; // of what is unread in `buffer`
};

struct input *input_create(int fd)
{
    struct input *input = mem_zeroed(1, sizeof(*input));
    input->line_end = '\n';
    text_clear(&input->buffer);
    input->file = decompressor_create(fd);
    return input;
}

const char *input_display_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

struct error *input_open(const char *path, struct input **out)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno("cannot open");
    *out = input_create(fd);
    return NULL;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    decompressor_destroy(input->file);
    error_destroy(input->failure);
    text_deinit(&input->buffer);
    free(input);
}

struct error *input_failure(struct input *input)
{
    struct error *failure = input->failure;
    input->failure = NULL;
    return failure;
}

static bool fail(struct input *input, struct error *err)
{
    if (input->failure)
        error_destroy(err);
    else
        input->failure = err;
    input->ended = true;
    return false;
}

static size_t read_chunk(struct input *input, char *into)
{
    size_t size;
    struct error *err = decompressor_read(input->file, into, CHUNK_SIZE, &size);
    input->bytes_read += size;
    input->ended = size < CHUNK_SIZE;
    if (err)
        fail(input, err);
    return size;
}

static enum encoding guess_encoding(const char *bytes, size_t size)
{
    if (size >= 2 && memcmp(bytes, "\xff\xfe", 2) == 0)
        return ENCODING_UTF16_LE;
    if (size >= 2 && memcmp(bytes, "\xfe\xff", 2) == 0)
        return ENCODING_UTF16_BE;
    // With no mark, ASCII at the start gives it away: every other byte is zero.
    unsigned zeros = 0;
    for (size_t i = 0; i < 8 && i < size; i++)
        zeros |= (unsigned)!bytes[i] << i;
    return zeros == 0xaa ? ENCODING_UTF16_LE : zeros == 0x55 ? ENCODING_UTF16_BE : ENCODING_BYTES;
}

// Not iconv, whose converters a static program cannot load.
static void append_utf16(struct input *input, const char *chunk, size_t size)
{
    CLEANUP(free_ptr) uint8_t *units = mem_copy(chunk, size);
    bool big = input->encoding == ENCODING_UTF16_BE;
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint32_t code = units[i + !big] << 8 | units[i + big], high = input->high_surrogate;
        input->high_surrogate = is_high_surrogate(code) ? code : 0;
        if (high && is_low_surrogate(code))
            code = surrogates_join(high, code);
        if (!input->high_surrogate)
            text_append_utf8(&input->buffer, code);
    }
    if (size % 2)
        fail(input,
             error_new("the UTF-16 text is cut short at offset %" PRIu64, input->bytes_read));
}

static size_t mark_length(const char *text)
{
    return text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf' ? 3 : 0;
}

// Adds a chunk to the buffer, and returns false if there are no more.
static bool fill(struct input *input)
{
    if (input->ended)
        return false;
    struct text *buffer = &input->buffer;
    if (input->start) {
        buffer->len -= input->start;
        memmove(buffer->data, buffer->data + input->start, buffer->len);
        input->start = 0;
    }
    vec_reserve(buffer, buffer->len + CHUNK_SIZE + 1);
    char *chunk = buffer->data + buffer->len;
    size_t size = read_chunk(input, chunk);
    bool is_first = input->encoding == ENCODING_UNSEEN;
    if (is_first)
        input->encoding = guess_encoding(chunk, size);
    if (input->encoding == ENCODING_BYTES)
        buffer->len += size;
    else
        append_utf16(input, chunk, size);
    buffer->data[buffer->len] = '\0';
    if (is_first) {
        input->start = mark_length(buffer->data);
        if (!strchr(buffer->data, '\n') && strchr(buffer->data, '\r'))
            input->line_end = '\r';
    }
    return true;
}

static struct bytes unread(const struct input *input)
{
    return (struct bytes){(const uint8_t *)input->buffer.data + input->start,
                          input->buffer.len - input->start};
}

struct bytes input_head(struct input *input)
{
    while (unread(input).size < INPUT_HEAD_SIZE && fill(input))
        continue;
    return unread(input);
}

struct error *input_whole(struct input *input, struct bytes *whole)
{
    while (fill(input))
        if (unread(input).size > INPUT_MAX_WHOLE)
            return error_new("it is over the limit of %d MiB for this format",
                             INPUT_MAX_WHOLE >> 20);
    *whole = unread(input);
    return input_failure(input);
}

struct bytes input_block(struct input *input)
{
    decompressor_allow_any_expansion(input->file);
    if (!unread(input).size)
        fill(input);
    struct bytes block = unread(input);
    input->start += block.size;
    return block;
}

int input_plain_fd(const struct input *input)
{
    int fd = input->encoding == ENCODING_BYTES ? decompressor_plain_fd(input->file) : -1;
    return fd >= 0 && lseek(fd, 0, SEEK_CUR) == (off_t)input->bytes_read ? fd : -1;
}

static bool is_blank(char c)
{
    return (uint8_t)c <= ' ';
}

void line_set_text(struct line *line, char *start, char *end)
{
    line->is_indented |= *start == ' ' || *start == '\t';
    while (end > start && is_blank(end[-1]))
        end--;
    *end = '\0';
    while (*start == ' ' || *start == '\t' || *start == '\r')
        start++;
    line->text = start;
    line->len = end - start;
}

static void set_line(struct line *line, char *start, char *end)
{
    *line = (struct line){.number = line->number + 1, .is_cut = !*end};
    // Files that were joined with cat have a mark in the middle.
    line_set_text(line, start + mark_length(start), end);
}

// Where the line at this offset of the unread bytes ends.
static size_t preview_line_end(struct input *input, size_t offset)
{
    for (;;) {
        const char *text = input->buffer.data + input->start;
        offset = strchrnul(text + offset, input->line_end) - text;
        if (offset < unread(input).size || offset > INPUT_MAX_PREVIEW || !fill(input))
            return offset;
    }
}

void input_preview(struct input *input, bool (*visit)(struct line *line, void *context),
                   void *context)
{
    CLEANUP(text_deinit) struct text copy = {0};
    struct line line = {0};
    input_head(input);
    for (size_t at = 0, end; at < INPUT_MAX_PREVIEW; at = end + 1) {
        end = preview_line_end(input, at);
        const char *text = input->buffer.data + input->start;
        text_clear(&copy);
        text_append(&copy, text + at, end - at);
        set_line(&line, copy.data, copy.data + copy.len);
        if ((line.len && !visit(&line, context)) || !text[end])
            return;
    }
}

bool input_line(struct input *input, struct line *line)
{
    for (size_t searched = 0;;) {
        char *start = input->buffer.data + input->start;
        char *end = strchrnul(start + searched, input->line_end);
        searched = end - start;
        if (!*end && searched < unread(input).size)
            return fail(input, error_new("line %zu: binary data in the text", line->number + 1));
        if (!*end && searched > INPUT_MAX_LINE)
            return fail(input, error_new("line %zu: it is over the limit of %d MiB",
                                         line->number + 1, INPUT_MAX_LINE >> 20));
        if (!*end && fill(input))
            continue;
        if (!*end && (!searched || input->failure))
            return false;
        // A run of empty lines reads as its last one, so that no flood of them is slow.
        for (; end == start && *end && end[1] == *end; start = ++end)
            line->number++;
        input->start = end + !!*end - input->buffer.data;
        set_line(line, start, end);
        return true;
    }
}
