#include "pmp/symbol/perf_map.h"

#include "pmp/runtime/runtimes.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// No line is longer than a block. Only the newest part of a huge map is read.
enum { BLOCK_SIZE = 1 << 16, MAX_READ_SIZE = 1 << 29 };

struct search {
    struct addresses wanted;
    size_t *skip; // leads from an index to the next one without a name
    size_t unnamed;
    perf_map_found *found;
    void *context;
};

// Reads a number and the blanks after it.
static bool parse_hex(char **at, uint64_t *value)
{
    char *digits = *at + ((*at)[0] == '0' && (*at)[1] == 'x' ? 2 : 0), *end = digits;
    for (*value = 0; isxdigit((unsigned char)*end); end++)
        *value = *value << 4 | (*end <= '9' ? *end - '0' : (*end | 0x20) - 'a' + 10);
    for (*at = end; **at == ' ' || **at == '\t';)
        ++*at;
    return end > digits && end - digits <= 16 && *at > end;
}

static size_t next_unnamed(struct search *search, size_t index)
{
    while (search->skip[index] != index)
        index = search->skip[index] = search->skip[search->skip[index]];
    return index;
}

static void read_line(struct search *search, char *line)
{
    uint64_t start, size;
    if (!parse_hex(&line, &start) || !parse_hex(&line, &size) || !*line)
        return;
    CLEANUP(text_deinit) struct text buffer = {0};
    struct source_frame frame = {0};
    for (size_t i = next_unnamed(search, addresses_from(search->wanted, start));
         i < search->wanted.len && search->wanted.data[i] - start < size;
         i = next_unnamed(search, i)) {
        if (!frame.function)
            frame = runtimes_parse_map_name(line, &buffer);
        search->found(search->context, i, frame);
        search->skip[i] = i + 1;
        search->unnamed--;
    }
}

// Reads the block's whole lines, last first. Returns how many bytes at its start belong to a line
// that began earlier, or 0 if no line starts in it.
static size_t read_block(struct search *search, char *block, size_t size, bool starts_file)
{
    // What follows the last newline is still being written, or ends an overlong line.
    char *end = memrchr(block, '\n', size);
    for (char *before; end && (before = memrchr(block, '\n', end - block)); end = before) {
        *end = '\0';
        read_line(search, before + 1);
    }
    if (end && starts_file) {
        *end = '\0';
        read_line(search, block);
    }
    return end && !starts_file && end + 1 < block + size ? end + 1 - block : 0;
}

// Going backwards, the first entry for an address is final, and the search can stop early.
void perf_map_search(int fd, struct addresses runtime_addrs, perf_map_found *found, void *context)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return;
    CLEANUP(free_ptr) char *block = mem_resize(NULL, BLOCK_SIZE, 1);
    CLEANUP(free_ptr) size_t *skip = mem_zeroed(runtime_addrs.len + 1, sizeof(*skip));
    for (size_t i = 0; i <= runtime_addrs.len; i++)
        skip[i] = i;
    struct search search = {runtime_addrs, skip, runtime_addrs.len, found, context};

    off_t end = status.st_size;
    for (size_t i = 0; end && search.unnamed && i < MAX_READ_SIZE / BLOCK_SIZE; i++) {
        off_t start = end > BLOCK_SIZE ? end - BLOCK_SIZE : 0;
        ssize_t got = pread(fd, block, end - start, start);
        end = start + (got > 0 ? read_block(&search, block, got, !start) : 0);
    }
}
