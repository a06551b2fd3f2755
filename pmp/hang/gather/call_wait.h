// What a blocked system call and the process's memory say of a wait, in a live process or a core.
#pragma once

#include "pmp/hang/wait.h"
#include "pmp/proc/procfs.h"
#include "pmp/runtime/glibc_lock.h"

// What is left to read.
enum call_wait { CALL_SAYS_ALL, CALL_ON_FUTEX, CALL_ON_FILES };

// Sets the kind and the object, as far as they go.
enum call_wait call_wait_read(const struct target *target, const struct proc_syscall *blocked,
                              struct wait *wait);
// For a futex that no language has claimed. It leaves the lock's owner to be found.
struct glibc_lock call_wait_read_futex(const struct target *target, const struct syscall *call,
                                       struct wait *wait);
// Makes it a wait for a mutex that the kernel has refused.
void call_wait_set_refused(struct wait *wait);
