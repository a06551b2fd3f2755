// Finds the stalls in a profile. docs/stalls.md says what counts as one.
#pragma once

#include "collapse/analysis/select.h"
#include "collapse/analysis/stretch.h"
#include "collapse/analysis/usual_stack.h"

#define DEFAULT_OVER_NS (500 * NS_PER_MS)

struct stall_holder {
    int32_t pid, tid; // as in `struct awaited`; all zeros for none
    const char *name;
    const struct thread *thread; // NULL if it has no samples
    struct usual_stack stack;
    size_t others; // that held the lock too, for less of the time
    bool is_inferred;
};

// Threads that one cause holds up at one time. It points into the profile.
struct stall {
    enum stall_kind kind;
    int64_t start_ns, end_ns;
    bool is_ongoing; // when the profile ends
    VEC(const struct thread *) threads;
    // What they do for most of the time.
    enum thread_state state;
    enum running_part part;
    const struct awaited *awaited; // row 0 if they do not wait
    struct usual_stack stack;
    stack_id rest; // for STALL_AWAY
    struct stall_holder holder;
};

typedef VEC(struct stall) stall_list;

// Fails if the profile lacks what stalls are found by.
MUST_USE struct error *stalls_check(const struct profile *profile);
// The shortest stall: `chosen_ns`, or the profile's own, or the default.
int64_t stalls_over_ns(const struct profile *profile, int64_t chosen_ns);
// In order of time; none if the check would fail. The profile has no labels in its stacks.
stall_list stalls_find(const struct profile *profile, int64_t chosen_over_ns);
void stalls_deinit(stall_list *stalls);

// Whether that thread is among its threads.
bool stall_holds_up(const struct stall *stall, int32_t pid, int64_t tid);
// Keeps those where the selection keeps a sample of one of their threads, or of their holder.
void stalls_keep_chosen(stall_list *stalls, const struct profile *profile,
                        const struct selection *selection);
