// How to get from a frame to its caller's at one address, and how that is worked out from an unwind
// entry, from the code or from a runtime. rules.h chooses among those, and remembers the result.
#pragma once

#include "pmp/arch/code.h"
#include "pmp/runtime/runtimes.h"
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
struct rule rule_from_code(struct code_reader code, struct code_question question);
// The caller frees its `cfi`.
struct rule rule_from_entry(struct cfi *tables, const struct object *object,
                            const struct frame_entry *entry, struct code_question question);

// Reads the code of an object that has been parsed, by ELF virtual address.
struct code_reader rule_code_of(const struct object *object);
// The code that an entry covers, or NULL if that is too large. Free it with free().
uint8_t *rule_read_function(const struct object *object, const struct frame_entry *entry,
                            size_t *size);
