// Recognises a thread that glibc has put to sleep for good.
//
// The kernel refuses a priority-inheritance mutex to the thread that would close a cycle, and to
// one that finds its owner gone. pthread_mutex_lock must not return then, so it sleeps in an
// endless loop. By that time it has forgotten which mutex it wanted.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/target/target.h"

// Whether a futex wait is for a zero in one of the innermost frames, as no real mutex is. Under a
// mutex's function, that shows a refusal even with a timeout, or in musl. It is no proof.
bool refused_mutex_fits_call(const struct proc_syscall *blocked);

// A newer glibc waits on a futex there. This needs no symbol and no unwound stack. `blocked` is a
// futex wait, and `link` the innermost return address if that may be in no word of the stack; or 0.
bool refused_mutex_shows_in_code(const struct target *target, const struct proc_syscall *blocked,
                                 uint64_t link);

// Older ones call pause, which only the caller's name tells from a program's own call. The stack
// also gives that return address.
bool refused_mutex_shows_in_stack(const struct target *target, const struct profile *profile,
                                  const struct snapshot_thread *thread);
