// Finds out when attaching to a thread would harm its process.
#pragma once

#include "pmp/sample/thread.h"

// Whether a case of newborns.h or filter_risk.h is at hand, or the thread may be writing a core
// file, which a stop would cut short. It reads the thread's stat.
bool stop_risks_bar_attaching(struct sampled_thread *thread);
// Asks again if pmp has been slow since, or has lost its CPU. Call it just before attaching.
bool stop_risks_have_arisen(struct sampled_thread *thread);

// The thread's count of finished transfers, if it waits in one that a stop would cut short and
// that will add to that count; otherwise 0.
uint64_t stop_risks_io_count(struct sampled_thread *thread, const struct syscall *call);

// A signal that can stop the thread for pmp and does nothing else; or 0. One that it catches will
// do if it is `expected`.
int stop_risks_idle_signal(struct sampled_thread *thread, int expected);
