// Reads that a target can block for ever: its memory, its arguments, and its files' attributes.
//
// A page may lie on a dead mount, or the address space be locked by a thread in D state. So a job
// runs on a thread of its own; if one of these reads does not return, that thread is left behind
// and the job is started again, with all such reads of that process failing.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/base/text.h"

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

// The job must be able to start again after any guarded read. One job at a time.
void guard_run(void (*job)(void *context), void *context, struct notes *notes);

enum { GUARD_MOST_BYTES = 4096 };

// As target_read, for up to GUARD_MOST_BYTES.
size_t guard_read_memory(pid_t pid, pid_t tid, uint64_t addr, void *buffer, size_t size);
void guard_read_command(pid_t pid, struct text *command);
// The type and inode of a file, from the cache where there is one. It is not opened.
bool guard_stat(pid_t pid, const char *path, struct statx *status);
