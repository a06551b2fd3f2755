// The frames of HotSpot's interpreter, which are linked by their frame pointers however the JVM was
// started.
#pragma once

#include "pmp/arch/code.h"

// For a JVM whose tables are not read: whether the frame is one of those; and if so, its layout.
bool hotspot_interpreter_layout(const struct registers *frame, struct code_reader code,
                                struct word_reader stack, struct frame_layout *layout);

// The rest is for a pc that is known to lie in the interpreter.

struct hotspot_frame {
    uint64_t method;         // 0 while the frame is being built
    uint64_t saved_bytecode; // where it was at its last call
    uint64_t live_bytecode;  // where it may be now, if that lies in the method
    struct registers caller;
};

// Reads the frame at the frame pointer. Between two methods that is the caller's; and it is refused
// if compiled frames may lie before it. `calls_java` says that the walk has come from its callee.
enum frame_step hotspot_read_frame(const struct registers *frame, bool calls_java,
                                   struct code_reader code, struct word_reader stack,
                                   struct hotspot_frame *out);

// Where the caller may be, while the interpreter enters or leaves a method that has no frame.
// Returns how many guesses there are. Each must be checked.
enum { HOTSPOT_MOST_GUESSES = 4 };
size_t hotspot_guess_callers(const struct registers *frame, struct code_reader code,
                             struct word_reader stack,
                             struct registers guesses[HOTSPOT_MOST_GUESSES]);

// The layout at `pc` in a compiled method's prologue, which starts at `entry`.
bool hotspot_prologue_layout(struct code_reader code, uint64_t entry, uint64_t pc,
                             struct frame_layout *layout);

// The layout at `pc`, past the prologue, where no return can be found. `whole` is the size of the
// frame without what the call has pushed. That holds unless the code ahead shows the stack pointer
// to have moved, as in the epilogue by which an exception leaves. `code` must end with the method
// or stub.
bool hotspot_body_layout(struct code_reader code, uint64_t pc, int32_t whole, bool is_method,
                         struct frame_layout *layout);

// An adapter moves the arguments and the stack pointer, and jumps on. This gives its layout if the
// interpreter has called it, and if compiled code has.
bool hotspot_adapter_layouts(struct code_reader code, uint64_t pc, struct frame_layout layouts[2]);
