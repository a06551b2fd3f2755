// Words for who a thread or a process is, and where. Each function appends to `out`.
#pragma once

#include "pmp/hang/snapshot.h"

// The start of its command line.
void describe_command(struct text *out, const struct snapshot *snapshot,
                      const struct snapshot_process *process);

// "flusher (tid 815)", or for a process of one thread "tee (pid 816)". With `introduces`, a process
// that is not a target also gets its command line.
void describe_holder(struct text *out, const struct snapshot *snapshot, struct holder holder,
                     bool introduces);
void describe_thread(struct text *out, const struct snapshot *snapshot,
                     const struct snapshot_thread *thread, bool introduces);

// "flush_log (log.c:88)", from the head of the stack.
void describe_place(struct text *out, const struct profile *profile, stack_id stack);
// The same after the words `before`; or nothing, if there is no stack.
void describe_place_after(struct text *out, const char *before, const struct profile *profile,
                          stack_id stack);
// Whether it is a further target, whose command line says more than its name and the first one's.
bool process_has_own_title(const struct snapshot *snapshot, const struct snapshot_process *process);
