// Words for what a thread is doing: its wait, with the holders. Each function appends to `out`.
//
// `introduces` is as for describe_holder.
#pragma once

#include "pmp/hang/judge/judgement.h"

// "for mutex log_lock held by flusher (tid 815)"
void describe_wait(struct text *out, const struct snapshot *snapshot,
                   const struct judged_thread *thread, bool introduces);

// "no timeout", "timeout 5 s" or "0.4 s left"; nothing if that cannot be seen.
void describe_timeout(struct text *out, const struct wait *wait);

struct manner {
    bool is_plural; // the subject is several threads that do the same
    bool introduces;
    bool omits_place;
};

// "waits in flush_log (log.c:88) for ...", "is spinning in ...", and so on.
void describe_doing(struct text *out, const struct snapshot *snapshot,
                    const struct judged_thread *thread, struct manner manner);
