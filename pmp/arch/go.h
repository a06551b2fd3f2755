// What the code of Go's runtime tells of its own data.
#pragma once

#include "pmp/arch/code.h"

// The register that points to the goroutine, in compiled Go code.
extern const int go_goroutine_register;

// The unit in which Go's table counts code.
extern const unsigned go_instruction_unit;

// A frame for which that table gives this size.
struct frame_layout go_frame_layout(int32_t size);
// The same in numbers, from the stack pointer.
struct go_frame_shape {
    bool has_link; // the return address is in the link register
    uint32_t return_at, caller_at;
};
struct go_frame_shape go_frame_shape(uint32_t size);
// For any function of the table. False if only the runtime's records lead to its caller.
bool go_function_layout(const char *name, int32_t size, bool writes_sp,
                        struct frame_layout *layout);
// For a function that calls the vdso: whether the frame pointer shows that it has yet to move the
// stack pointer from its frame, where that would mislead a step by go_function_layout.
bool go_clock_is_in_frame(const struct registers *frame, int32_t size);

// A signal handler that makes the interrupted code call a function first takes this much stack,
// and keeps the link register at its start.
extern const uint32_t go_injected_size;
// Where in its frame cgocallback keeps the place of the one before.
extern const uint32_t go_callback_link_at;

// The addresses of the variables from which a function may load a word. Returns how many.
size_t go_loaded_variables(struct bytes function, uint64_t start, uint64_t *addrs, size_t most);

// Where asmcgocall keeps its goroutine during a call into C, and how much of that one's stack is in
// use; from the stack pointer.
struct go_call_slots {
    bool is_known;
    int32_t goroutine, depth;
};

// `pc` lies between its change to the thread's stack and its change back.
struct go_call_slots go_find_call_slots(struct code_reader code, uint64_t pc);
