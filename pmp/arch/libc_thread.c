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
bool musl_thread_at(struct code_reader memory, struct musl_places at, uint64_t addr,
                    pid_t *inner_tid)
{
    struct musl_record record, next;
    if (!read_musl_record(memory, addr, &record) ||
        !read_musl_record(memory, record.words[at.next], &next) || next.words[at.previous] != addr)
        return false;
    int32_t tid = (int32_t)record.words[at.tid];
    *inner_tid = tid > 0 ? tid : 0;
    return true;
}
