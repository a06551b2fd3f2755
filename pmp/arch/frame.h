// Steps from a frame to its caller's where no unwind table does: by a known layout, or over a
// signal frame. Only pmp/arch looks inside a `struct frame_layout`.
#pragma once

#include "pmp/arch/registers.h"

enum { MOST_LOADS = 2 };

// A value that follows from a frame's registers: start with the base plus the first offset, and for
// each load take the word at that address plus the next offset. All zeros is unknown.
struct frame_value {
    bool is_known;
    uint8_t base, loads;
    int32_t offsets[MOST_LOADS + 1];
};

// The caller's registers.
struct frame_layout {
    struct frame_value pc, sp, kept[KEPT_COUNT];
};

#define FRAME_SUM(register_, offset)                                  \
    {                                                                 \
        .is_known = true, .base = (register_), .offsets = {(offset) } \
    }
#define FRAME_WORD_AT(register_, offset)                                          \
    {                                                                             \
        .is_known = true, .base = (register_), .loads = 1, .offsets = {(offset) } \
    }

struct word_reader {
    bool (*read)(void *context, uint64_t addr, uint64_t *word);
    void *context;
};

// The layout of a frame that is linked by its frame pointer.
extern const struct frame_layout frame_pointer_layout;
// The layout of a frame that has taken `size` bytes of stack since it was called, and, if it has
// taken any, began by saving its caller's frame pointer, and the link register where there is one.
struct frame_layout frame_layout_of_size(int32_t size);
// The register from which the way to the caller starts.
int frame_layout_base(const struct frame_layout *layout);
// Whether the return address is still, or again, in the link register.
bool frame_layout_needs_link(const struct frame_layout *layout);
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

// A saved return address without the signature that a CPU may have put into its unused bits.
// `highest` is an address near the top of the process's memory.
uint64_t frame_plain_address(uint64_t word, uint64_t highest);

// Reads the registers that the kernel saved when it started a signal handler. `sp` is that of the
// trampoline to which the handler returns.
bool frame_step_over_signal(uint64_t sp, struct word_reader stack, struct registers *interrupted);
