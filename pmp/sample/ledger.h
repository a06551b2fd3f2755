// The accounts: what each thread was doing on each tick.
//
// What is said of a thread holds for every later tick until something else is said, so a thread
// that sleeps costs nothing. The ledger has a lock of its own, never held across a system call, so
// a recording can be written even if the sampler is stuck in the kernel.
#pragma once

#include "collapse/analysis/select.h"
#include "collapse/base/text.h"
#include "pmp/sample/harvest.h"

struct ledger_config {
    int64_t interval_ns;
    const struct selection *selection; // its states and threads count here
    bool keeps_times;
    // Without ids, threads of one name share their rows, however many come and go.
    bool keeps_pids, keeps_tids;
};

struct observation {
    enum thread_state state;
    const struct stack *stack; // NULL if there is none: the tick is filtered or lost
    long syscall;              // that it waits in, or -1
    const struct text *kernel; // or NULL
    // If not 0, the true stack may still come, through ledger_settle with the same claim.
    uint64_t claim;
};

struct ledger;
struct account;

struct ledger *ledger_create(struct ledger_config config);
void ledger_destroy(struct ledger *ledger);

void ledger_begin_tick(struct ledger *ledger, uint64_t index, int64_t late_ns);
void ledger_end_tick(struct ledger *ledger);
// Each of the first `count` ticks that has not been taken is missed.
void ledger_miss_until(struct ledger *ledger, uint64_t count);
void ledger_note_hold(struct ledger *ledger, int64_t hold_ns);

// It counts nothing until its first observation.
struct account *ledger_open(struct ledger *ledger);
void ledger_close(struct ledger *ledger, struct account *account);
// Returns whether the selection keeps such a thread.
bool ledger_name(struct ledger *ledger, struct account *account, pid_t pid, pid_t tid,
                 const char *process_name, const char *name);

// STATE_UNKNOWN says that the thread has exited.
void ledger_observe(struct ledger *ledger, struct account *account, struct observation seen);
// The same stack in another state.
void ledger_restate(struct ledger *ledger, struct account *account, enum thread_state state);
// Gives a stack to the ticks that wait under a claim. NULL leaves each the stack it came with.
void ledger_settle(struct ledger *ledger, struct account *account, uint64_t claim,
                   const struct stack *stack);
void ledger_add_cpu(struct ledger *ledger, struct account *account, int64_t cpu_ns);

enum cut { CUT_SO_FAR, CUT_PERIOD, CUT_LAST };

// Makes a harvest of the whole ticks since the last cut. Ticks that wait for a stack go into a
// later one, unless they came with a stack and their period ends. After the last, nothing is
// counted.
void ledger_cut(struct ledger *ledger, enum cut kind, int64_t now_ns);
// The oldest harvest not yet taken, or NULL.
struct harvest *ledger_take(struct ledger *ledger);

struct progress {
    uint64_t ticks, threads, samples;
};

struct progress ledger_progress(struct ledger *ledger);
