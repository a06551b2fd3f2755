// How to get from a frame to its caller's, worked out once for each address of each file.
#pragma once

#include "pmp/arch/code.h"
#include "pmp/runtime/runtimes.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/unwind/callers.h"
#include "pmp/unwind/cfi.h"

enum rule_kind {
    RULE_CFI,       // from an unwind table
    RULE_LAYOUT,    // from the code itself, or from its runtime; its result must be checked
    RULE_SIGNAL,    // a signal trampoline that has no unwind entry
    RULE_OUTERMOST, // the code that starts a thread or a coroutine
    RULE_DEAD_END,  // code that switches stacks, or has its return address in a register
    RULE_NONE,
};

struct rule {
    enum rule_kind kind;
    void *cfi;
    struct frame_layout layout;
    bool leaves_signal;     // the next frame was interrupted, not calling
    bool switches_stack;    // the caller's frame may lie anywhere
    bool is_entered;        // a "return address" that is a function's start: name it as it is
    bool follows_call;      // for a return address; for any other, a system call
    bool marks_root;        // its table says somewhere that there is no caller
    bool may_be_root;       // its table can be believed if it finds no caller
    bool exits_with_result; // as code_exits_with_result says
    bool is_first_call;     // it looks like the one that musl makes on a new stack
    bool may_have_run_on;   // its layout is another function's, if a call on the way never returns
    // ELF virtual addresses, or 0: of its function, if code_relays_syscall says that of it; and of
    // the one that it is calling directly.
    uint64_t relay, callee;
    bool has_size;
    struct frame_size size;
    bool has_way; // for RULE_CFI: the code has been followed too, to `way` and `layout`
    enum code_way way;
    struct callers *callers; // once they have been looked for
};

struct rule rule_from_runtime(struct runtime_step step);

// Reads the code of an object that has been parsed, by ELF virtual address.
struct code_reader rules_code_of(const struct object *object);

struct rules;

struct rules *rules_create(struct cfi *cfi, struct debug_search search);
void rules_destroy(struct rules *rules);

// Does the slow work for a file, which is otherwise done when an address in it is first met.
void rules_prepare(struct rules *rules, struct object *object);

// Frees all that is known of a file.
void rules_forget(struct rules *rules, const struct object *object);

// While `in_a_hurry`, no debug file is looked for, and rules_catch_up later does what was put off.
void rules_set_hurry(struct rules *rules, bool in_a_hurry);
void rules_catch_up(struct rules *rules);

// The rule at `pc`, in a mapping that has a bias. `is_return` says that the frame is calling.
// Valid until the next call.
struct rule *rules_find(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                        bool is_return);
// Where the frame pointer lies in that same frame.
struct frame_size rules_frame_size(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                                   bool is_return);
// What the code itself says of that same frame, whose rule is RULE_CFI. False if it says nothing.
bool rules_layout_by_code(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                          bool is_return, struct frame_layout *layout);
// The calls that can have led to an innermost frame.
struct callers rules_callers(struct rules *rules, const struct mapping *mapping, uint64_t pc);
// Whether the call before `return_addr`, in the same mapping, can have led to that frame.
enum code_reach rules_reach(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                            uint64_t return_addr);
