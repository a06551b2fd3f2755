#include "pmp/symbol/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_INFLATED_SIZE = 256 << 20, MAX_DECODER_SIZE = 128 << 20 };

int mini_debug_open(const struct elf_file *file)
{
    struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");
    CLEANUP(lzma_end) lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    if (!packed.size || lzma_stream_decoder(&stream, MAX_DECODER_SIZE, 0) != LZMA_OK)
        return -1;

    int fd = memfd_create("mini-debug-info", MFD_CLOEXEC);
    lzma_ret result = LZMA_OK;
    while (fd >= 0 && result == LZMA_OK && stream.total_out < MAX_INFLATED_SIZE) {
        uint8_t block[1 << 16];
        stream.next_out = block;
        stream.avail_out = sizeof(block);
        result = lzma_code(&stream, LZMA_FINISH);
        ssize_t size = sizeof(block) - stream.avail_out;
        if (write(fd, block, size) != size)
            result = LZMA_BUF_ERROR;
    }
    if (result != LZMA_STREAM_END)
        close_fd(&fd);
    return fd;
}
