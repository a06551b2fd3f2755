// Walks one stack. A frame is reported only if the step that led to it could be checked.
#pragma once

#include "pmp/arch/registers.h"
#include "pmp/runtime/languages.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/unwind/stack_memory.h"

enum stack_end {
    STACK_COMPLETE, // it reached the thread's entry point
    STACK_TOO_DEEP,
    STACK_NO_UNWIND_INFO,
    STACK_UNREADABLE,
    STACK_NEEDS_REGISTERS, // which only a stop gives
    STACK_MISSED,          // the thread started, ended or moved on before it could be read
    STACK_BEYOND_SNAPSHOT, // it goes on past what a snapshot holds, and the thread was not stopped
    STACK_SPARED,          // it has no frames, since only a stop could have given them
    STACK_NEEDS_STILLNESS, // it lacks a language's frames, which change while the thread runs
    STACK_FAILED_CHECK,    // it lacks them since what was read of them made no sense
    STACK_END_COUNT,
};

struct stack_frame {
    const struct object *object;
    uint64_t address; // as a profile wants it: from the object's base, and inside a caller's call
    uint64_t sp;      // the stack pointer in that frame
    // For a language's own, in place of the object and the address.
    const struct runtime *runtime;
    const struct language_frame *named;
    bool leaves_signal; // a handler returns to it, and the next frame was interrupted
};

struct stack {
    VEC(struct stack_frame) frames; // innermost first
    enum stack_end end;
    bool has_heap_frames; // it has needed the thread to be still
    int expected_signal;  // one that its runtime sends the thread all the time; or 0
    struct stack_mark marks[MOST_STACK_MARKS];
    bool has_unmarked_callers; // the marks tell only of the innermost of the language's frames
    struct task_clue clue;
    // Where a snapshot found a running thread in the kernel, innermost first. No walk sets these.
    const uint64_t *kernel_addrs;
    size_t kernel_depth;
};

struct unwinder;

struct unwinder *unwinder_create(struct debug_search search, size_t max_depth);
void unwinder_destroy(struct unwinder *unwinder);

// Reads the unwind tables of a whole process now, so that no held thread waits for that.
void unwinder_prepare(struct unwinder *unwinder, struct address_space *space);

// Does what walks of held threads have put off. Call it when no thread is held.
void unwinder_catch_up(struct unwinder *unwinder);

// Frees all that it knows of an object that no process maps.
void unwinder_forget(struct unwinder *unwinder, const struct object *object);

// Whose stack is walked.
struct walk_subject {
    const struct target *target;
    // The target's maps are read again if the walk shows them to be out of date.
    struct address_space *space;
    const struct languages *languages; // NULL for native frames only
    pid_t inner_tid;                   // needed if there are any
};

// The result is valid until the next walk.
const struct stack *unwinder_walk(struct unwinder *unwinder, struct walk_subject subject,
                                  const struct registers *registers, struct stack_memory *memory);
// The stack of a task that is being visited, likewise.
const struct stack *unwinder_task_stack(struct unwinder *unwinder, struct walk_subject subject,
                                        const struct language *language, const struct task *task);
