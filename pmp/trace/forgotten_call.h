// Where the kernel forgets a thread's call before it reports a stop, as on arm64, pmp has to work
// out what the call was, and to send the thread back to it by hand.
//
// The registers of a thread whose call the stop has ended are also those of one that is back from a
// signal handler. So nothing is made again unless the rest of the evidence agrees.
#pragma once

#include "pmp/trace/stop_effect.h"

// Gives the call its first argument, if the kernel will tell. False if the thread has stopped for a
// signal of its own, which would have done the same to the call.
bool forgotten_call_recall(pid_t tid, int signal, struct cpu_state *cpu);

// Makes ready for the fate that the call would have on another CPU, and returns that; or returns
// the one that it has here. `seen` is the thread's last wait that /proc has shown, or NULL.
enum call_fate forgotten_call_prepare(pid_t pid, pid_t tid, const struct cpu_state *cpu,
                                      const struct syscall *seen, enum call_fate fate);
