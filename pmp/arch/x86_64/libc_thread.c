#include "pmp/arch/libc_thread.h"

// The record starts with the thread control block, which points at itself twice.
struct record {
    uint64_t self, dtv, self_again;
    char other[0x2d0 - 24];
    int32_t tid; // 0 or -1 once it has exited
};

enum { RECORD_ALIGNMENT = 64, RECORD_SIZE = 0x800 };

bool glibc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    struct record record;
    if (addr % RECORD_ALIGNMENT ||
        memory.read(memory.context, addr, &record, sizeof(record)) != sizeof(record) ||
        record.self != addr || record.self_again != addr)
        return false;
    *inner_tid = record.tid > 0 ? record.tid : 0;
    return true;
}

bool libc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    const struct musl_places places = {.previous = 2, .next = 3, .tid = 6};
    return (glibc_thread_at(memory, addr, inner_tid) && *inner_tid) ||
           musl_thread_at(memory, places, addr, inner_tid);
}

bool libc_thread_of_pointer(struct code_reader memory, uint64_t thread_pointer, pid_t *inner_tid)
{
    return libc_thread_at(memory, thread_pointer, inner_tid);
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
