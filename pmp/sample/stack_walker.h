// Copies threads' stacks and walks them, with the maps that were true when each was copied.
#pragma once

#include "pmp/sample/awaited_calls.h"
#include "pmp/sample/live_walks.h"
#include "pmp/sample/observer.h"
#include "pmp/sample/program.h"
#include "pmp/target/live.h"

// One thread's stack. Set the first three members, and leave the rest zero.
struct thread_stack {
    struct live_target live;
    struct program *program;
    struct account *account;

    uint64_t top; // as the last whole walk showed
    struct live_walks live_walks;
    bool has_waiting_copy;
    pid_t inner_tid; // once it has been needed
    struct awaited_calls awaited;
};

// Its id in its own pid namespace.
pid_t thread_stack_inner_tid(struct thread_stack *stack);

struct stack_walker_config {
    struct unwinder *unwinder;
    const struct observer *observer;
    bool walks_live; // never copy a held thread's stack for later
    bool reads_languages;
    struct notes *notes;
    // Unless NULL, it is shown each stack that becomes a sample.
    void (*follow_task)(struct thread_stack *stack, const struct stack *walked);
};

struct stack_walker;

struct stack_walker *stack_walker_create(struct stack_walker_config config);
void stack_walker_destroy(struct stack_walker *walker);

// Brings the maps up to date for a stack that the thread had at that time. If they have changed,
// all the copies that wait are first walked with the old ones. Returns whether it found an exec.
bool stack_walker_refresh_maps(struct stack_walker *walker, struct thread_stack *stack,
                               int64_t as_of_ns);
// Call it after that, if no walk follows.
void stack_walker_find_languages(const struct stack_walker *walker, struct thread_stack *stack);
// program_read_tables, with the walker's unwinder.
void stack_walker_read_tables(struct stack_walker *walker, struct thread_stack *stack);
// Does beforehand whatever would lengthen a hold of this thread.
void stack_walker_expect_hold(struct stack_walker *walker, struct thread_stack *stack);

// Copies the stack in use at `sp`. The copy lasts until the next one is made.
struct stack_copy stack_walker_copy(struct stack_walker *walker, const struct thread_stack *stack,
                                    uint64_t sp);
// The kernel's copy for a snapshot ends at a page that is not in memory, as in a buffer that was
// never used. This reads up to `needed_addr`, which brings those pages in. False if that is out of
// a snapshot's reach or cannot be read.
bool stack_walker_fill_holes(struct stack_walker *walker, const struct thread_stack *stack,
                             uint64_t sp, uint64_t needed_addr);
// The result lasts until the next walk.
const struct stack *stack_walker_walk(struct stack_walker *walker, struct thread_stack *stack,
                                      const struct registers *registers,
                                      struct stack_memory *memory);
// Gives a true stack to the ticks that claim the place in `registers`, and, with `is_answer`, to
// those that claim the thread's answer.
void stack_walker_settle(struct stack_walker *walker, struct thread_stack *stack,
                         const struct registers *registers, const struct stack *walked,
                         bool is_answer);
// For a snapshot that was not enough: the ticks that claim the thread's answer keep `walked`, until
// the thread is still in that same system call or, if it was in none, is stopped in its own code.
// Without `takes_any`, that stop must find a stack of which a snapshot would have fallen short too.
void stack_walker_await_stillness(struct stack_walker *walker, struct thread_stack *stack,
                                  const struct kernel_snapshot *snapshot,
                                  const struct stack *walked, bool takes_any);

// These two settle the claims of a thread in a ptrace stop. The first only copies the stack if it
// can, for stack_walker_finish_copies; the second reads each word through libunwind-ptrace.
void stack_walker_take_held(struct stack_walker *walker, struct thread_stack *stack,
                            const struct cpu_state *cpu);
void stack_walker_walk_held(struct stack_walker *walker, struct thread_stack *stack,
                            const struct cpu_state *cpu);
// For a held thread whose program has been replaced since it was seen.
void stack_walker_miss_held(struct stack_walker *walker, struct thread_stack *stack);
// So that later stacks, such as those after an exec, answer none of the ticks so far.
void stack_walker_end_claims(struct stack_walker *walker, struct thread_stack *stack);

bool stack_walker_has_copies(const struct stack_walker *walker);
// Call it before a stack with `has_waiting_copy` is sampled again, or freed.
void stack_walker_finish_copies(struct stack_walker *walker);
