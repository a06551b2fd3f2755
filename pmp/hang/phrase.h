// The pieces of which the verdict and the groups' headings are made. Each appends to `out`.
#pragma once

#include "pmp/hang/examine.h"

// The start of its command line.
void phrase_command(struct text *out, const struct hang_process *process);
// "flusher (tid 815)", or for a process of one thread "tee (pid 816)". With `introduces`, a process
// that is not a target also gets its command line.
void phrase_holder(struct text *out, const struct hang *hang, struct holder holder,
                   bool introduces);
void phrase_thread(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                   bool introduces);
// "31 threads ", or the thread itself and a space.
void phrase_subject(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                    size_t count);
// "for mutex log_lock held by flusher (tid 815)"
void phrase_wait(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                 bool introduces);
// "no timeout", "timeout 5 s" or "0.4 s left"; nothing if that cannot be seen.
void phrase_timeout(struct text *out, const struct hang_thread *thread);
// "flush_log (log.c:88)", from the head of its stack.
void phrase_place(struct text *out, const struct hang *hang, const struct hang_thread *thread);
// "waits in flush_log (log.c:88) for ...", "is spinning in ...", and so on, for `count` threads.
void phrase_doing(struct text *out, const struct hang *hang, const struct hang_thread *thread,
                  size_t count, bool introduces);

// Whether phrase_wait says the same of both.
bool waits_are_same(const struct hang_thread *a, const struct hang_thread *b);
