// Reads another process's memory, through any of its live threads, without stopping it.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

// Reads up to the first byte that cannot be read, and returns how many came before it.
// If none did, errno is EPERM or EACCES for a refusal, ESRCH for a process that is gone.
size_t memory_read(pid_t tid, uint64_t addr, void *buffer, size_t size);

// The same for several ranges, which fill `buffer` one after the other.
size_t memory_gather(pid_t tid, const struct iovec *ranges, size_t count, void *buffer);
