// What /proc shows of a thread's seccomp filters: how many there are, and never what they allow.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// 0 if the thread cannot be read. Before Linux 5.9 it is 1 at most.
long seccomp_filter_count(pid_t tid);

// Whether the thread has a filter that the process which started or adopted its program lacks. Such
// a one may list just the calls that the program makes, whereas a container's must suit any
// program.
bool seccomp_has_own_filter(pid_t pid, pid_t tid);
