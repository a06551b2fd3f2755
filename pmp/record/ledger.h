// An account for each thread: what it was doing on each tick.
//
// What is said of a thread holds for every later tick until something else is said, so a thread
// that sleeps costs nothing. The ledger has a lock of its own, never held across a system call, so
// a recording can be written even if the sampler is stuck in the kernel.
#pragma once

#include "collapse/analysis/select.h"
#include "pmp/record/chunk.h"
#include "pmp/sample/observer.h"

// What tells samples apart, besides their stacks and their threads' names.
struct ledger_keeps {
    bool times;
    // Without ids, threads of one name share their rows, however many come and go.
    bool pids, tids;
};

#define LEDGER_KEEPS_ALL ((struct ledger_keeps){true, true, true})

struct ledger_config {
    int64_t interval_ns;
    const struct selection *selection; // its states and threads count here
    struct ledger_keeps keeps;
    enum thread_kind counted; // the accounts of the other kind are kept, and count for nothing
    bool has_holders;
};

struct ledger *ledger_create(struct ledger_config config);
void ledger_destroy(struct ledger *ledger);
// For the sampler, which reaches the functions from ledger_note_hold to ledger_set_command through
// it.
struct observer ledger_observer(struct ledger *ledger);

void ledger_begin_tick(struct ledger *ledger, uint64_t index, int64_t late_ns);
void ledger_end_tick(struct ledger *ledger);
// Each of the first `count` ticks that has not been taken is missed.
void ledger_miss_until(struct ledger *ledger, uint64_t count);
// How long a tick took, if that and the rest that it earns are longer than its interval.
void ledger_note_long_tick(struct ledger *ledger, int64_t tick_ns, int64_t with_rest_ns);
void ledger_note_stuck(struct ledger *ledger);
void ledger_note_hold(struct ledger *ledger, int64_t hold_ns);
void ledger_note_event(struct ledger *ledger, enum sampling_event event);

// It counts nothing until its first observation.
struct account *ledger_open(struct ledger *ledger);
void ledger_close(struct ledger *ledger, struct account *account);
// Returns whether the selection keeps such a thread.
bool ledger_name(struct ledger *ledger, struct account *account, struct account_name name);

// Says what the thread does from the tick under way on.
void ledger_observe(struct ledger *ledger, struct account *account, struct observation seen);
// The same stack in another state, or another part of one.
void ledger_restate(struct ledger *ledger, struct account *account, enum thread_state state,
                    enum running_part part);
// Gives a stack to the ticks that wait under a claim. NULL leaves each the stack it came with.
void ledger_settle(struct ledger *ledger, struct account *account, uint64_t claim,
                   const struct stack *stack);
// The same, but they then wait under another claim, for a better one.
void ledger_pass_claim(struct ledger *ledger, struct account *account, uint64_t claim,
                       const struct stack *stack, uint64_t next_claim);
// Gives a part to the ticks with PART_PENDING. Call it before their stack is settled.
void ledger_settle_part(struct ledger *ledger, struct account *account, enum running_part part);
// What was said of the thread is kept meanwhile, and counts again with SIGHT_WHOLE.
void ledger_set_sight(struct ledger *ledger, struct account *account, enum sight sight);
void ledger_add_cpu(struct ledger *ledger, struct account *account, int64_t cpu_ns);
// It counts on the ticks on which the thread waits, until the thread is observed somewhere else.
void ledger_await(struct ledger *ledger, struct account *account, const struct wait_facts *facts);
void ledger_set_command(struct ledger *ledger, struct account *account, const char *command,
                        pid_t parent);

enum cut { CUT_SO_FAR, CUT_PERIOD, CUT_LAST };

// Makes a chunk of the whole ticks since the last cut. Ticks that wait for a stack go into a
// later one, unless they came with a stack and their period ends. After the last, nothing is
// counted.
void ledger_cut(struct ledger *ledger, enum cut kind, int64_t now_ns);
// The oldest chunk not yet taken, or NULL.
struct chunk *ledger_take(struct ledger *ledger);
// Whether the last chunk has been cut and taken.
bool ledger_is_drained(struct ledger *ledger);

// These two cover all that has not been taken. The first shows at least the frames in the objects
// whose handles are keys of `handles`, under the ledger's lock.
void ledger_show_frames(struct ledger *ledger, const struct int_map *handles,
                        struct frame_visitor visitor);
void ledger_list_handles(struct ledger *ledger, struct int_map *handles);

struct progress {
    uint64_t ticks, threads, samples;
};

struct progress ledger_progress(struct ledger *ledger);
// Counts up whenever the sampler says what a thread does, so also in the middle of a tick.
uint64_t ledger_observations(struct ledger *ledger);
