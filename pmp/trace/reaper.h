// Reaps dead children and tracees. Safe in any thread and in a signal handler.
//
// Until its tracer reaps it, a dead thread is hidden from its real parent. Whichever thread of pmp
// reaps a started command, its exit status is kept here.
#pragma once

#include <signal.h>
#include <stdbool.h>

// Whether what waitid has reported is a death, and not a stop.
bool reaper_is_death(const siginfo_t *info);
// Reaps the dead process that a waitid with WNOWAIT reported.
void reaper_reap(const siginfo_t *info);
// Reaps the dead, up to the first stopped tracee.
void reaper_collect(void);

void reaper_watch(pid_t command);
// Whether the watched command has ended, and its status as waitpid gives it.
bool reaper_command_status(int *status);
