// The system calls that return a count, and that a pending signal can make return early with a
// smaller one. A ptrace stop is such a signal.
#pragma once

#include "pmp/arch/code.h"
#include "pmp/arch/syscall.h"

struct transfer {
    enum transfer_kind {
        TRANSFER_NONE,      // no such call; or one that, by its flags, takes only what there is
        TRANSFER_READS,     // takes what there is, except from a device that never runs dry
        TRANSFER_GENERATES, // random bytes
        TRANSFER_WRITES,    // all, except to a descriptor that does not block
        TRANSFER_GATHERS,   // waits for all, except on such a descriptor
        TRANSFER_COPIES,    // from `source_fd`, as far as that goes
    } kind;
    int fd, source_fd;           // -1 where there is none
    uint64_t source_offset_addr; // 0 if the source's own position is used
    uint64_t size, done;  // what it asks for (0 if unknown) and has got, in the unit of its result
    bool counts_messages; // and not bytes
    bool counts_as_io;    // the thread's io file counts it when it returns
};

// `memory` is the thread's, for the calls that take a list of buffers. `result` is 0 for a
// call that has not returned.
struct transfer transfer_of(const struct syscall *call, uint64_t result,
                            const struct code_reader *memory);
