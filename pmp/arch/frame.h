// Steps from a frame to its caller's where no unwind table does: by a known layout, or over a
// signal frame. Only pmp/arch looks inside a `struct frame_layout`.
#pragma once

#include "pmp/arch/registers.h"

struct word_reader {
    bool (*read)(void *context, uint64_t addr, uint64_t *word);
    void *context;
};

// The layout of a frame that is linked by its frame pointer.
extern const struct frame_layout frame_pointer_layout;
// The layout of a frame that has taken `size` bytes of stack since it was called, and, if it has
// taken any, began by saving its caller's frame pointer.
struct frame_layout frame_layout_of_size(int32_t size);
// The register from which the way to the caller starts.
int frame_layout_base(const struct frame_layout *layout);
// Whether the caller's frame pointer is still, or again, in its register.
bool frame_layout_keeps_fp(const struct frame_layout *layout);

enum frame_step {
    FRAME_STEPPED,
    FRAME_IMPLAUSIBLE, // no frame can lie where the layout leads
    FRAME_UNREADABLE,
};

// Gives the caller's pc, its sp and whichever other registers can be known. `frame` must have the
// layout's base. With `switches_stack`, the caller's frame may lie anywhere.
enum frame_step frame_step(const struct frame_layout *layout, const struct registers *frame,
                           bool switches_stack, struct word_reader stack, struct registers *caller);

// Reads the registers that the kernel saved when it started a signal handler. `sp` is that of the
// trampoline to which the handler returns.
bool frame_step_over_signal(uint64_t sp, struct word_reader stack, struct registers *interrupted);
