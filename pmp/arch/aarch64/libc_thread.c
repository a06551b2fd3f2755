#include "pmp/arch/libc_thread.h"

// glibc's does not point at itself, but at its own first block of thread-specific data.
struct record {
    char header[0xd0];
    int32_t tid; // 0 or -1 once it has exited
    char other[0x110 - 0xd4];
    char first_block[0x200];
    uint64_t first_block_addr;
};

const struct libc_thread_layout libc_thread_layout = {
    .glibc = {.alignment = 16, .size = 0x900, .tid = offsetof(struct record, tid)},
    .musl = {.previous = 1, .next = 2, .tid = 4},
    .ends_at_thread_pointer = true,
};

bool glibc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    struct record record;
    if (addr % libc_thread_layout.glibc.alignment ||
        memory.read(memory.context, addr, &record, sizeof(record)) != sizeof(record) ||
        record.first_block_addr != addr + offsetof(struct record, first_block))
        return false;
    *inner_tid = record.tid > 0 ? record.tid : 0;
    return true;
}
