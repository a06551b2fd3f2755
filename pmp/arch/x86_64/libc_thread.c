#include "pmp/arch/libc_thread.h"

// The record starts with the thread control block, which points at itself twice.
struct record {
    uint64_t self, dtv, self_again;
    char other[0x2d0 - 24];
    int32_t tid; // 0 or -1 once it has exited
};

const struct libc_thread_layout libc_thread_layout = {
    .glibc = {.alignment = 64, .size = 0x800, .tid = offsetof(struct record, tid)},
    .musl = {.previous = 2, .next = 3, .tid = 6},
};

bool glibc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    struct record record;
    if (addr % libc_thread_layout.glibc.alignment ||
        memory.read(memory.context, addr, &record, sizeof(record)) != sizeof(record) ||
        record.self != addr || record.self_again != addr)
        return false;
    *inner_tid = record.tid > 0 ? record.tid : 0;
    return true;
}
