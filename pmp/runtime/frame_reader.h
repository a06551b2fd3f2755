// Reads a language's own frames from a process, with no help from it.
//
// A reader only reads. All that it reads may be torn or hostile, so it bounds every chain and
// length, and gives no name rather than a doubtful one.
#pragma once

#include "collapse/base/text.h"
#include "pmp/arch/frame.h"
#include "pmp/runtime/runtime_module.h"
#include "pmp/target/peek.h"

struct native_frame {
    uint64_t pc; // inside a caller's call
    uint64_t sp;
    const struct elf_file *file; // NULL for generated code
    bool has_table;              // an unwind table describes it
    bool is_dropped;             // a reader may set this
};

struct language_frame {
    size_t host; // the native frame in whose place it stands; past the last, it is added
    const char *function;
    const char *file; // NULL where unknown
    uint32_t line;
    uint32_t inline_depth;
};

// A value that native code must keep on the stack, or in a register, for as long as the language's
// stack stays as it is. It lies in `values`, and is kept below the address `kept_below`.
struct stack_mark {
    struct address_range values;
    uint64_t kept_below;
};

enum { MOST_STACK_MARKS = 8 };

// What a walk has met of the task that the thread ran. Its runtime says which members it sets.
struct task_clue {
    uint64_t record; // the task's, if a register is to be believed
    uint64_t root_sp, entry_pc;
    // How many of the language's frames are the task's, if the outer ones are its scheduler's; or
    // 0.
    size_t own_frames;
    bool is_held; // the thread is, so the task cannot have ended
    bool is_late; // the stack may be from before the tasks were last listed
    pid_t inner_tid;
};

// Why a stack lacks frames of its language.
enum language_gap {
    GAP_NONE,
    GAP_NEEDS_STILLNESS, // they are on the heap, and the thread has run on
    GAP_FAILED_CHECK,
    GAP_TOO_DEEP,
};

// The reading of one stack.
struct language_walk {
    struct peek memory;
    pid_t inner_tid; // the thread's id in its own pid namespace
    bool is_still;   // it is held or blocked, so what only it changes can be read
    size_t max_depth;
    VEC(struct native_frame) native; // so far; innermost first
    bool is_whole;                   // once the native walk has ended: it has reached a root

    // The reader sets these.
    VEC(struct language_frame) frames; // innermost first, and so in the order of their hosts
    enum language_gap gap;
    bool relies_on_stillness;
    int expected_signal;                       // one that the thread catches, and gets all the time
    struct stack_mark marks[MOST_STACK_MARKS]; // those with no values say nothing
    bool has_unmarked_callers;                 // they tell only of the innermost frame

    struct task_clue clue;

    struct text name; // for the reader to build a name in
    char *kept_names;
    size_t kept_size;
};

// Keeps the members that the caller sets, and clears the rest.
void language_walk_start(struct language_walk *walk, const struct target *target);
void language_walk_deinit(struct language_walk *walk);
// A copy that lasts until the next start. NULL if there is no more room, and the gap then says so.
const char *language_walk_keep(struct language_walk *walk, const char *text);

// Adds a frame, with copies of its names. Inlined calls come first, and the function that holds
// them has an `inline_depth` of 0.
void language_walk_add_at(struct language_walk *walk, struct language_frame frame);
// The same in place of the newest native frame.
void language_walk_add(struct language_walk *walk, struct language_frame frame);

// The frame that a walk has come to.
struct runtime_frame {
    const struct target *target;
    struct registers registers; // at least the pc and the sp
    bool is_return;             // the pc is a return address
    struct word_reader stack;
};

// How a walk goes on from there.
enum language_way {
    LANGUAGE_NATIVE,      // as it would without the reader
    LANGUAGE_CALLED,      // at a return address, with the registers given
    LANGUAGE_INTERRUPTED, // at any instruction, likewise
    LANGUAGE_AT_ROOT,
    LANGUAGE_DEAD_END,
    LANGUAGE_UNREADABLE, // the stack is
    LANGUAGE_NEEDS_REGISTERS,
};

typedef enum language_way language_step(void *state, struct language_walk *walk,
                                        const struct runtime_frame *frame,
                                        struct registers *caller);

static inline enum language_way language_way_of(enum frame_step step)
{
    return step == FRAME_STEPPED      ? LANGUAGE_CALLED
           : step == FRAME_UNREADABLE ? LANGUAGE_UNREADABLE
                                      : LANGUAGE_DEAD_END;
}

// Is told the name that a language has for a thread.
struct thread_name_visitor {
    void (*visit)(void *context, pid_t inner_tid, const char *name);
    void *context;
};

// About a thread that waits on a futex.
struct lock_question {
    pid_t inner_tid;
    uint64_t futex, sp;
    uint64_t reading; // the time; questions with the same one may share what has been read
    bool is_quick;    // it is asked on every tick, so nothing may be searched for
    // What an earlier answer about the same wait has said, or 0.
    uint64_t known_addr;
    pid_t likely_owner;
};

struct lock_words {
    const char *key;   // in JSON
    const char *noun;  // in a sentence
    const char *label; // in a recording
    bool is_only_one;  // so that it needs no address, and the noun has its article
};

struct language_lock {
    const struct lock_words *words; // NULL if the thread waits for none
    uint64_t addr;
    pid_t inner_owner;    // 0 if unknown
    bool is_inferred;     // the lock does not record that, and any thread may release it
    bool needs_search;    // a question that is not quick may find more
    bool ignores_timeout; // the thread only wakes to look again
    bool ends_on_signal;  // in the main thread, a handler may end the wait
};

struct frame_reader {
    // A symbol that the runtime's module defines, whatever its file is called.
    const char *signature;
    const char *section; // or one that it has, if it may have no symbols
    const char *loss;    // if it cannot be read; by default, all the language's frames
    // What it needs to know of one process. NULL if that cannot be read; `trouble` then says why,
    // unless it is only too early.
    void *(*open)(const struct runtime_module *module, struct peek *memory, struct text *trouble);
    void (*close)(void *state);

    bool needs_stillness; // for some stacks

    // For compiled code: is shown each frame in turn, and may add its own and find the caller's.
    language_step *at_frame;
    language_step *at_dead_end; // is shown one again, if no caller could be found
    // For an interpreter: adds its frames to those that the native walk has found.
    void (*after_walk)(void *state, struct language_walk *walk);
    // The threads run on meanwhile.
    void (*list_thread_names)(void *state, struct peek *memory, struct thread_name_visitor visitor);
    struct language_lock (*explain_lock)(void *state, struct peek *memory,
                                         struct lock_question question);
    const struct lock_words *locks; // all that it can answer with, up to one that has no key
};
