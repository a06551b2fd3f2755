// pmp and the command that it has started are one job to the shell, which can see only pmp. These
// are the facts and the steps by which pmp stands in for the command.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct job {
    pid_t command;
    bool is_asked_to_stop; // by the terminal, and not continued since
    bool had_terminal;     // the command has taken it for a process group of its own
};

static inline bool job_is_stopped_by(int number)
{
    return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

// Whether the command gets a signal that the terminal has sent to pmp's process group. If it
// misses it only because pmp is there, this passes it on. Safe in a signal handler.
bool job_share_signal(pid_t command, int number);

// The signal that has stopped the command, if pmp should stop too; otherwise 0. While the sampler
// holds the command, a stop does not show.
int job_stop_signal(const struct job *job);
// The same, but each stop is given only once. No thread may be attached.
int job_take_stop_signal(struct job *job);
// After pmp has stopped and been continued: does for the command whatever the shell could not.
void job_continue(struct job *job);
