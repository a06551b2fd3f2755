#include "pmp/target/peek.h"

#include "collapse/base/hash.h"

// No page is smaller than a block, so each is mapped whole or not at all.
enum { BLOCK_SIZE = 4096, MOST_BLOCKS = 255, INDEX_SIZE = 1024 };

struct block {
    uint64_t addr;
    uint16_t from, to; // the part that has been read, or is expected
    enum { BLOCK_EXPECTED, BLOCK_READ, BLOCK_UNREADABLE } state;
};

struct peek_pages {
    size_t count;
    uint8_t index[INDEX_SIZE]; // of a block, plus one
    struct block blocks[MOST_BLOCKS];
    uint8_t content[MOST_BLOCKS][BLOCK_SIZE];
    VEC(uint8_t) gathered;
};

static void forget(struct peek_pages *pages)
{
    if (pages->count)
        memset(pages->index, 0, sizeof(pages->index));
    pages->count = 0;
}

void peek_start(struct peek *peek, const struct target *target)
{
    peek->target = target;
    peek->failed = false;
    peek->pages = peek->pages ?: mem_zeroed(1, sizeof(*peek->pages));
    forget(peek->pages);
}

void peek_deinit(struct peek *peek)
{
    if (peek->pages)
        vec_deinit(&peek->pages->gathered);
    free(peek->pages);
    peek->pages = NULL;
}

// A new one is expected and empty. NULL if there is no room for it.
static struct block *block_of(struct peek_pages *pages, uint64_t addr)
{
    addr -= addr % BLOCK_SIZE;
    size_t slot = hash_u64(addr) % INDEX_SIZE;
    for (; pages->index[slot]; slot = (slot + 1) % INDEX_SIZE)
        if (pages->blocks[pages->index[slot] - 1].addr == addr)
            return &pages->blocks[pages->index[slot] - 1];
    if (pages->count == MOST_BLOCKS)
        return NULL;
    pages->blocks[pages->count] = (struct block){addr, BLOCK_SIZE, 0, BLOCK_EXPECTED};
    pages->index[slot] = ++pages->count;
    return &pages->blocks[pages->count - 1];
}

static size_t size_within_block(uint64_t addr, size_t size)
{
    size_t left = BLOCK_SIZE - addr % BLOCK_SIZE;
    return size < left ? size : left;
}

void peek_expect(struct peek *peek, uint64_t addr, size_t size)
{
    struct block *block = addr >= BLOCK_SIZE ? block_of(peek->pages, addr) : NULL;
    size_t from = addr % BLOCK_SIZE, to = from + size_within_block(addr, size);
    if (!block || block->state == BLOCK_UNREADABLE || (from >= block->from && to <= block->to))
        return;
    block->from = from < block->from ? from : block->from;
    block->to = to > block->to ? to : block->to;
    block->state = BLOCK_EXPECTED;
}

void peek_fetch(struct peek *peek)
{
    struct peek_pages *pages = peek->pages;
    struct iovec ranges[MOST_BLOCKS];
    struct block *wanted[MOST_BLOCKS];
    size_t count = 0, size = 0;
    for (struct block *block = pages->blocks; block < pages->blocks + pages->count; block++) {
        if (block->state != BLOCK_EXPECTED || block->to <= block->from)
            continue;
        wanted[count] = block;
        ranges[count] = (struct iovec){(void *)block->addr + block->from, block->to - block->from};
        size += ranges[count++].iov_len;
    }
    if (!count)
        return;
    vec_reserve(&pages->gathered, size);
    size = target_gather(peek->target, ranges, count, pages->gathered.data);
    for (size_t i = 0, at = 0; i < count && at + ranges[i].iov_len <= size; i++) {
        memcpy(pages->content[wanted[i] - pages->blocks] + wanted[i]->from,
               pages->gathered.data + at, ranges[i].iov_len);
        wanted[i]->state = BLOCK_READ;
        at += ranges[i].iov_len;
    }
}

// `size` bytes that lie in one block; or NULL.
static const uint8_t *find(struct peek *peek, uint64_t addr, size_t size)
{
    struct peek_pages *pages = peek->pages;
    if (addr < BLOCK_SIZE)
        return NULL;
    struct block *block = block_of(pages, addr);
    if (!block) {
        forget(pages);
        block = block_of(pages, addr);
    }
    uint8_t *content = pages->content[block - pages->blocks];
    size_t from = addr % BLOCK_SIZE;
    if (block->state == BLOCK_EXPECTED || from < block->from || from + size > block->to) {
        bool is_read = target_read_all(peek->target, block->addr, content, BLOCK_SIZE);
        *block =
            (struct block){block->addr, 0, BLOCK_SIZE, is_read ? BLOCK_READ : BLOCK_UNREADABLE};
    }
    return block->state == BLOCK_READ ? content + from : NULL;
}

// Returns how many bytes came before the first that cannot be read.
static size_t copy_out(struct peek *peek, uint64_t addr, void *buffer, size_t size)
{
    size_t done = 0;
    for (size_t part; done < size; done += part) {
        part = size_within_block(addr + done, size - done);
        const uint8_t *found = find(peek, addr + done, part);
        if (!found)
            break;
        memcpy((uint8_t *)buffer + done, found, part);
    }
    return done;
}

bool peek_bytes(struct peek *peek, uint64_t addr, void *buffer, size_t size)
{
    if (copy_out(peek, addr, buffer, size) == size)
        return true;
    memset(buffer, 0, size);
    peek->failed = true;
    return false;
}

uint64_t peek_uint(struct peek *peek, uint64_t addr, size_t size)
{
    uint64_t value = 0;
    peek_bytes(peek, addr, &value, size);
    return value;
}

const char *peek_string(struct peek *peek, uint64_t addr, char *buffer, size_t size)
{
    size_t len = 0;
    while (len + 1 < size && (buffer[len] = (char)peek_uint(peek, addr + len, 1)))
        len++;
    buffer[len] = '\0';
    return buffer;
}

static size_t read_code(void *context, uint64_t addr, void *buffer, size_t size)
{
    const struct peeked_code *code = context;
    if (addr < code->start || addr >= code->end)
        return 0;
    return copy_out(code->memory, addr, buffer, size < code->end - addr ? size : code->end - addr);
}

struct code_reader peek_code(struct peeked_code *code)
{
    return (struct code_reader){read_code, code};
}
