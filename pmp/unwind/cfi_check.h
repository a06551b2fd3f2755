// Vets call-frame instructions before libunwind runs them. A target can supply any, and libunwind
// would follow an endless loop, divide by zero or index past its registers.
#pragma once

#include "pmp/object/frame_table.h"

struct cfi_traits {
    bool is_safe;         // its instructions are of the kinds that compilers and libcs write
    bool has_expressions; // a rule made from them may point back into them
    bool is_empty;        // it adds nothing to what it inherits
    bool has_rows;        // it tells one address of the function from another, as a compiler's does
    bool has_epilogue;    // somewhere it gives a register back
    bool is_too_small;    // it has the return address saved above the frame, so its size is wrong
    bool marks_root;      // somewhere it says that there is no return address
    bool saves_result; // it saves the register of a result, as libgcc does to pass on an exception

    // From this offset on it gives the stack and the address that the function jumps to, as that
    // of longjmp does, and not its caller. UINT64_MAX if it never does.
    uint64_t jumps_from;
};

struct cfi_traits cfi_check(const struct frame_entry *entry);
// In a copy of either list of instructions of a safe entry, blanks out what a walk has no use for
// and libunwind may not know: vector registers, and whether the return address is signed.
void cfi_simplify(const struct frame_entry *entry, uint8_t *copy, size_t size);
