// What hotspot.c and the CPU's own file of that name share.
#pragma once

#include "pmp/arch/hotspot.h"
#include "pmp/arch/symbolic.h"

// From the frame pointer. The interpreter makes room for a method's variables in its caller's
// frame, so it keeps the caller's own stack pointer.
enum {
    RETURN_ADDRESS = 8,
    SENDER_SP = -8,
    LAST_SP = -16, // 0 unless it is calling a Java method
    METHOD = -24,
};
enum { WORD = 8, MOST_VARIABLES = 1 << 16, LARGEST_FRAME = MOST_VARIABLES * WORD };

struct hotspot_cpu {
    int32_t bytecode_at; // from the frame pointer; one more word ends the frame's fixed part
    // As `struct registers` numbers them. The second counts only while the frame is empty.
    int bytecode_register, sender_register;
    // A frame may lie in the room that its caller has kept for expressions, and so above the
    // caller's stack pointer.
    bool overlaps_caller;
};

extern const struct hotspot_cpu hotspot_cpu;

// Whether the code starts with the jump to the next bytecode's.
bool hotspot_is_dispatch(struct bytes code);
// For an interpreter that is not waiting for a Java method to return: whether the frame at the
// frame pointer, which has this `last_sp`, is that of its method or of the one that has called it.
bool hotspot_is_own_or_callers(const struct registers *frame, struct code_reader code,
                               uint64_t last_sp);

static inline uint64_t value_or_0(const struct registers *frame, int number)
{
    return registers_has(frame, number) ? frame->value[number] : 0;
}
