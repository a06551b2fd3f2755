#include "pmp/arch/libc_thread.h"

struct musl_record {
    uint64_t words[7];
};

static bool read_musl_record(struct code_reader memory, uint64_t addr, struct musl_record *record)
{
    return memory.read(memory.context, addr, record, sizeof(*record)) == sizeof(*record) &&
           record->words[0] == addr;
}

// Threads form a ring, so the next one's record must lead back.
static bool musl_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    struct musl_places at = libc_thread_layout.musl;
    struct musl_record record, next;
    if (!read_musl_record(memory, addr, &record) ||
        !read_musl_record(memory, record.words[at.next], &next) || next.words[at.previous] != addr)
        return false;
    int32_t tid = (int32_t)record.words[at.tid];
    *inner_tid = tid > 0 ? tid : 0;
    return true;
}

bool libc_thread_at(struct code_reader memory, uint64_t addr, pid_t *inner_tid)
{
    return (glibc_thread_at(memory, addr, inner_tid) && *inner_tid) ||
           musl_thread_at(memory, addr, inner_tid);
}

bool libc_thread_of_pointer(struct code_reader memory, uint64_t thread_pointer, pid_t *inner_tid)
{
    if (!libc_thread_layout.ends_at_thread_pointer)
        return libc_thread_at(memory, thread_pointer, inner_tid);
    // Its size changes from one release to the next.
    for (uint64_t size = sizeof(uint64_t); size < libc_thread_layout.glibc.size;
         size += sizeof(uint64_t))
        if (libc_thread_at(memory, thread_pointer - size, inner_tid))
            return true;
    return false;
}

// The futex is the tid, or since glibc 2.43 a later field.
bool glibc_thread_joined_at(struct code_reader memory, uint64_t futex_addr, pid_t *inner_tid)
{
    uint64_t step = libc_thread_layout.glibc.alignment;
    uint64_t addr = futex_addr - libc_thread_layout.glibc.tid;
    for (addr -= addr % step; futex_addr - addr < libc_thread_layout.glibc.size; addr -= step)
        if (glibc_thread_at(memory, addr, inner_tid))
            return true;
    return false;
}
