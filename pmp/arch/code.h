// What machine code says about its own stack frame, for when unwind tables or registers are
// missing. Nothing here looks at a stack: stale return addresses there would mislead.
#pragma once

#include "collapse/base/cursor.h"
#include "pmp/arch/frame.h"

struct code_reader {
    // Reads up to `size` bytes, and returns how many.
    size_t (*read)(void *context, uint64_t addr, void *buffer, size_t size);
    void *context;
};

struct code_question {
    uint64_t pc;
    bool after_call;         // `pc` is a return address
    uint64_t function_end;   // 0 if unknown
    size_t budget;           // in instructions
    bool has_tail_jumps;     // a jump through a register leaves the function, and is no switch
    uint64_t function_start; // unless 0, a jump out of the function is a tail call
};

enum code_way {
    WAY_UNKNOWN,
    WAY_NONE,     // every path ends in a trap or with the function, so the code cannot return
    WAY_UNLINKED, // straight to a return that cannot be worked out, but restores no frame pointer
    WAY_PROBABLE, // to a return, if each call on it comes back; or as a prologue implies
    WAY_STRAIGHT, // to a return, past no call
};

// Follows the code to a return, and works out from what it does on the way where the caller's
// registers are. Gives a layout with the last two answers.
enum code_way code_follow_to_return(struct code_reader reader, struct code_question question,
                                    struct frame_layout *layout);

static inline bool code_way_has_layout(enum code_way way)
{
    return way == WAY_PROBABLE || way == WAY_STRAIGHT;
}

struct frame_size {
    enum {
        FRAME_NOT_LINKED, // the frame pointer is not this function's, or that cannot be shown
        FRAME_VARIABLE,   // it is, but alloca or realignment has moved the stack pointer
        FRAME_FIXED,
    } kind;
    int32_t fp_above_sp; // when fixed
};

// Follows a whole function from its first byte to the instruction that holds `offset`.
struct frame_size code_frame_size(struct bytes function, size_t offset);
// The same where the function's bounds are unknown, from the nearest frame-pointer prologue.
struct frame_size code_frame_size_near(struct code_reader reader, uint64_t addr);

// For a function that has no unwind entry and shows no return: the layout that the nearest
// prologue implies.
bool code_layout_by_prologue(struct code_reader reader, struct code_question question,
                             struct frame_layout *layout);

// Whether any instruction of a function changes the stack pointer, other than a call or a return.
bool code_moves_sp(struct bytes function);

// Whether a call instruction ends just before `addr`.
bool code_follows_call(struct code_reader reader, uint64_t addr);
// Where that call leads, if it is a direct one; or 0.
uint64_t code_callee(struct code_reader reader, uint64_t return_addr);
// Whether a system call's instruction ends just before `addr`.
bool code_follows_syscall(struct code_reader reader, uint64_t addr);
// Whether the call before `return_addr` is to a function that gets to `pc`, if only by a tail call.
enum code_reach { REACH_NEVER, REACH_PERHAPS, REACH_SURELY };
enum code_reach code_call_reach(struct code_reader reader, uint64_t return_addr, uint64_t pc);
// Whether a few instructions can lead from one address to another in the same frame, without
// running the one at `avoided`.
bool code_flows_to(struct code_reader reader, uint64_t from, uint64_t to, uint64_t avoided);
// Whether the code at `addr` is the trampoline to which a signal handler returns.
bool code_is_signal_return(struct code_reader reader, uint64_t addr);
// Whether it is where a function that makecontext has started returns to, and goes on by jumps,
// which look like a way back to a caller.
bool code_jumps_out_of_context(struct code_reader reader, uint64_t pc);
// Whether `addr` lies in "exit(entry(...))" with an indirect call, which is how musl starts a
// program and a thread. Other code can look the same.
bool code_exits_with_result(struct code_reader reader, uint64_t addr);
// Whether `addr` follows the call with which musl's clone starts a thread.
bool code_starts_thread(struct code_reader reader, uint64_t addr);
// Whether it follows a call like that of musl's entry point. Other code can look the same.
bool code_starts_program(struct code_reader reader, uint64_t addr);
// Whether every path from `pc` soon makes the jump with which libgcc enters an exception's handler.
bool code_only_jumps_to_handler(struct code_reader reader, uint64_t pc);
// Whether a function only passes on system calls for the rest of libc, whichever they are.
bool code_relays_syscall(struct code_reader reader, uint64_t start, uint64_t end);
// Whether the code before a system call's instruction asks for the call of this number.
bool code_loads_syscall_number(struct bytes code, long number);

// How an instruction leads into a function from outside it.
enum code_entry { ENTRY_NONE, ENTRY_BY_CALL, ENTRY_OTHER };

struct code_search {
    struct code_reader reader; // of the whole file
    uint64_t start, end;       // of the function
};

// Finds the first such instruction in `code`, which lies at `addr`, and gives the address after it.
// To take the function's address counts too. A CPU whose calls leave their return address on the
// stack has no need of it, and always gives ENTRY_OTHER.
enum code_entry code_next_entry(struct code_search search, struct bytes code, uint64_t addr,
                                uint64_t *after);
// For want of a function's bounds: the run of instructions around `pc` into which none falls.
struct code_search code_run_around(struct code_reader reader, uint64_t pc);

// Whether the instruction at `pc` has yet to fill the word that lies this far above the stack
// pointer, in a frame for which room has been made first.
bool code_fills_slot(struct code_reader reader, uint64_t pc, uint64_t above_sp);

// A jump backwards, and so the end of a loop.
struct code_loop {
    uint64_t start, end;
};
// The first one in the instructions from `from` up to `limit` or a return; or all zeros.
struct code_loop code_next_loop(struct code_reader reader, uint64_t from, uint64_t limit);
