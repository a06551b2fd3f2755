// Reads that a target can block for ever: its memory, maps and arguments, and its files'
// attributes.
//
// A page may lie on a dead mount, or the address space be locked by a thread in D state. So a job
// runs on a thread of its own; if one of these reads does not return, that thread is left behind
// and the job is started again, with all such reads of that process failing. Once that read has
// returned, later jobs try again, until 64 threads have been left behind.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/base/text.h"
#include "pmp/target/live.h"

#include <sys/stat.h>

// The job must be able to start again after any guarded read. Jobs take turns.
void guard_run(void (*job)(void *context), void *context, struct notes *notes);

// The rest is for use inside a job.

// A live target whose memory is read under guard. Its maps and files are not guarded.
struct live_target guarded_target(pid_t pid, pid_t tid);
// As proc_read_command, but `command` is left as it is if the read must not be tried.
void guard_read_command(pid_t pid, struct text *command);
// As target_read_maps. `maps` is left as it is if they cannot be read.
bool guard_read_maps(pid_t pid, pid_t tid, struct maps *maps);
// The type, inode and size of a file, from the cache where there is one. It is not opened.
bool guard_stat(pid_t pid, const char *path, struct statx *status);
