// One step of a walk, from a frame to its caller's.
//
// A step is taken only if it lands on a return address, and only by an unwind table, by what the
// code itself does, by what a runtime knows of its own frames, or by a frame pointer that passes no
// return address on its way. A stack is whole only if it ends at something known to be a root.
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

void step_start(struct walk *walk, const struct registers *registers);
// The rule for the current frame.
struct rule step_rule(const struct walk *walk);
// Moves to the caller's frame, or returns false and says why in `end`. The languages are asked
// first.
bool step_to_caller(struct walk *walk, struct rule rule);
