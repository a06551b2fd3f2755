#include "pmp/arch/sbcl.h"

const bool sbcl_shares_stack = false;

size_t sbcl_entry_size(struct code_reader code, uint64_t pc)
{
    (void)code, (void)pc;
    return 0;
}

enum frame_step sbcl_leave_function(struct code_reader code, const struct registers *frame,
                                    struct word_reader stack, struct registers *caller)
{
    (void)code, (void)frame, (void)stack, (void)caller;
    return FRAME_IMPLAUSIBLE;
}

enum frame_step sbcl_leave_stub(struct code_reader code, const struct registers *frame,
                                uint64_t return_addr, struct word_reader stack,
                                struct registers *caller)
{
    (void)return_addr;
    return sbcl_leave_function(code, frame, stack, caller);
}
