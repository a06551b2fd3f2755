// What the code of Go's runtime tells of its own data.
#pragma once

#include "pmp/arch/code.h"

// The register that points to the goroutine, in compiled Go code.
extern const int go_goroutine_register;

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
