// Where a walk has got to, and what each way of taking a step needs to know of that.
#pragma once

#include "pmp/unwind/generated_code.h"
#include "pmp/unwind/language_frames.h"
#include "pmp/unwind/rules.h"
#include "pmp/unwind/unwinder.h"

struct walk {
    struct cfi *cfi;
    struct rules *rules;
    struct generated_code *generated_code;
    const struct target *target;
    struct address_space *space;
    struct stack_memory *memory;
    struct language_frames *languages;

    const struct registers *first; // of the innermost frame
    uint64_t pc, sp;
    bool is_return;          // `pc` is a return address, not where the thread was interrupted
    struct mapping *mapping; // of `pc`; the caller of step_to_caller finds it

    enum stack_end end;   // once a step has failed
    uint64_t unmapped_pc; // a return address that lay in no known code, if one did
};

// Returns false, as a step that fails does.
bool walk_end_as(struct walk *walk, enum stack_end end);
// Without its signature, if it has one.
uint64_t walk_plain_address(const struct walk *walk, uint64_t word);
// Whether a word can be a return address. In generated code any can, since interpreters push some
// that follow no call.
bool walk_may_return_to(const struct walk *walk, uint64_t word);
// The same for one that a step has led to. It notes one that lies in no known code.
bool walk_returns_to(struct walk *walk, uint64_t word);
struct word_reader walk_stack(const struct walk *walk);
// The current frame's pc, its sp and those of its kept registers that are known.
struct registers walk_registers(const struct walk *walk);
void walk_restart_at(struct walk *walk, const struct registers *registers, bool is_return);
// The dynamic loader's entry code has no unwind entry, and no frame. Where there is a link
// register, musl's clears that and jumps on.
bool walk_is_initial_sp(const struct walk *walk, uint64_t sp);
// Where the frame would return to if it had just been called.
bool walk_fresh_return(const struct walk *walk, uint64_t *addr);
