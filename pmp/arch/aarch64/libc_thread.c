#include "pmp/arch/libc_thread.h"

// glibc's does not point at itself, but at its own first block of thread-specific data.
struct record {
    char header[0xd0];
    int32_t tid; // 0 or -1 once it has exited
    char other[0x110 - 0xd4];
    char first_block[0x200];
    uint64_t first_block_addr;
};

enum { RECORD_ALIGNMENT = 16, RECORD_SIZE = 0x900 };

bool glibc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    struct record record;
    if (addr % RECORD_ALIGNMENT ||
        memory.read(memory.context, addr, &record, sizeof(record)) != sizeof(record) ||
        record.first_block_addr != addr + offsetof(struct record, first_block))
        return false;
    *inner_tid = record.tid > 0 ? record.tid : 0;
    return true;
}

bool libc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    const struct musl_places places = {.previous = 1, .next = 2, .tid = 4};
    return (glibc_thread_at(memory, addr, inner_tid) && *inner_tid) ||
           musl_thread_at(memory, places, addr, inner_tid);
}

// The record ends where that points, and its size changes from one release to the next.
bool libc_thread_of_pointer(struct code_reader memory, uint64_t thread_pointer, pid_t *inner_tid)
{
    for (uint64_t size = sizeof(uint64_t); size < RECORD_SIZE; size += sizeof(uint64_t))
        if (libc_thread_at(memory, thread_pointer - size, inner_tid))
            return true;
    return false;
}

// The futex is the tid, or since glibc 2.43 a later field.
bool glibc_thread_joined_at(struct code_reader memory, uint64_t futex_addr, pid_t *inner_tid)
{
    uint64_t addr = futex_addr - offsetof(struct record, tid);
    for (addr -= addr % RECORD_ALIGNMENT; futex_addr - addr < RECORD_SIZE; addr -= RECORD_ALIGNMENT)
        if (glibc_thread_at(memory, addr, inner_tid))
            return true;
    return false;
}
