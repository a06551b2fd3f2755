// Where the sampler reports what it sees. The observer is the ledger: `open` is ledger_open in
// pmp/record/ledger.h, and so on.
//
// A tick must be counted at once, but its stack may come later. The observation then carries a
// *claim*, a number that says which stack it waits for. Say that a thread is seen running on tick
// 7, and gets a CPU to stop on only after tick 9. It is observed on tick 7 with no stack and
// CLAIM_ON_ANSWER, which holds for ticks 8 and 9 too. When its stack has been walked, `settle` with
// that claim gives it to all three.
#pragma once

#include "collapse/base/text.h"
#include "collapse/profile/profile.h"
#include "pmp/unwind/unwinder.h"

// What a thread does from this tick on, until something else is said of it.
struct observation {
    enum thread_state state;   // STATE_UNKNOWN says that it has exited
    const struct stack *stack; // NULL if there is none: the tick is filtered or lost
    long syscall;              // that it waits in, or -1
    const struct text *kernel; // its kernel frames, as proc_read_kernel_stack gives them; or NULL
    // If not 0, the true stack may still come, through `settle` with the same claim.
    uint64_t claim;
    enum running_part part; // of a running thread; it may be PART_PENDING
    const char *reason;     // a task's, in place of the system call
};

// Whether a thread in this state has a call and something that it waits for.
static inline bool state_is_waiting(enum thread_state state)
{
    return state == STATE_SLEEPING || state == STATE_DISK;
}

// What a waiting thread waits for, as in `struct awaited`. Any text may be NULL.
struct wait_facts {
    const char *noun, *object;
    enum awaited_kind kind;
    uint64_t address;
    const struct object *module;
    uint64_t module_offset;
    pid_t holder_pid, holder_tid;
    const char *holder_name;
    bool is_inferred;
};

struct account_name {
    pid_t pid;
    int64_t id;
    enum thread_kind kind;
    const char *process_name, *name;
};

// The part is still to come, through `settle_part`. If it never does, it is unknown.
#define PART_PENDING PART_COUNT

// The claims of ticks that wait for a running thread's answer; for its next stop in its own code;
// and for that stop only if no snapshot could have given its stack.
enum { CLAIM_ON_ANSWER = 1, CLAIM_ON_OWN_CODE = 4, CLAIM_ON_ITS_LIKE = 8 };

// The claim of ticks that wait for the stack of a thread that was blocked at this place.
static inline uint64_t claim_on_place(uint64_t pc, uint64_t sp)
{
    return hash_u64(hash_u64(pc) ^ sp) | 2;
}

static inline uint64_t claim_on_registers(const struct registers *registers)
{
    return claim_on_place(registers->value[REGISTER_PC], registers->value[REGISTER_SP]);
}

// No frames, and marked as truncated.
static const struct stack missed_stack = {.end = STACK_MISSED},
                          spared_stack = {.end = STACK_SPARED};
#define MISSED_STACK (&missed_stack)
#define SPARED_STACK (&spared_stack)

// How much of a thread can be seen on a tick.
enum sight {
    SIGHT_WHOLE,
    SIGHT_NONE,     // its sample is lost
    SIGHT_ONLY_CPU, // it is running, in this part or the next, and has no stack
    SIGHT_ONLY_QUEUED,
};

enum sampling_event {
    SAMPLING_SNAPSHOT,    // one has given a stack
    SAMPLING_DISTURBANCE, // a stop has changed what a call returns
    SAMPLING_EVENT_COUNT,
};

struct ledger;
struct account;

struct observer {
    struct ledger *ledger;
    struct account *(*open)(struct ledger *);
    void (*close)(struct ledger *, struct account *);
    bool (*name)(struct ledger *, struct account *, struct account_name name);
    void (*observe)(struct ledger *, struct account *, struct observation seen);
    void (*restate)(struct ledger *, struct account *, enum thread_state state,
                    enum running_part part);
    void (*settle)(struct ledger *, struct account *, uint64_t claim, const struct stack *stack);
    void (*pass_claim)(struct ledger *, struct account *, uint64_t claim, const struct stack *stack,
                       uint64_t next_claim);
    void (*settle_part)(struct ledger *, struct account *, enum running_part part);
    void (*set_sight)(struct ledger *, struct account *, enum sight sight);
    void (*add_cpu)(struct ledger *, struct account *, int64_t cpu_ns);
    void (*await)(struct ledger *, struct account *, const struct wait_facts *facts);
    void (*set_command)(struct ledger *, struct account *, const char *command, pid_t parent);
    void (*note_hold)(struct ledger *, int64_t hold_ns);
    void (*note_event)(struct ledger *, enum sampling_event event);
};

// OBSERVER_CALL(observer, add_cpu, account, ns) calls that member with the ledger first.
#define OBSERVER_CALL(observer, member, ...) (observer)->member((observer)->ledger, ##__VA_ARGS__)
