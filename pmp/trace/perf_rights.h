// Whether pmp can have snapshots from perf events.
#pragma once

#include <stdbool.h>

// NULL if it can; otherwise why not, as a clause. It must be allowed to see a thread in the kernel:
// a timer that may not would charge a system call's time to the code after it.
//
// The first call takes some 15 ms and may start a child, so make it early, from pmp's only thread.
const char *perf_rights_refusal(void);

// Whether a kernel of this release, as uname gives it, locks up when a timer is to fire only once.
bool perf_rights_kernel_is_unsafe(const char *release);
