// The rules of all files, each worked out once for each address.
#pragma once

#include "pmp/symbol/debug_file.h"
#include "pmp/unwind/rule.h"

struct rules;

struct rules *rules_create(struct cfi *cfi, struct debug_search search);
void rules_destroy(struct rules *rules);

// Does the slow work for a file, which is otherwise done when an address in it is first met.
void rules_prepare(struct rules *rules, struct object *object);

// Frees all that is known of a file.
void rules_forget(struct rules *rules, const struct object *object);

// While `in_a_hurry`, no debug file is looked for, and rules_catch_up later does what was put off.
void rules_set_hurry(struct rules *rules, bool in_a_hurry);
void rules_catch_up(struct rules *rules);

// The rule at `pc`, in a mapping that has a bias. `is_return` says that the frame is calling.
// Valid until the next call.
struct rule *rules_find(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                        bool is_return);
// Where the frame pointer lies in that same frame.
struct frame_size rules_frame_size(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                                   bool is_return);
// What the code itself says of that same frame, whose rule is RULE_CFI. False if it says nothing.
bool rules_layout_by_code(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                          bool is_return, struct frame_layout *layout);
// The calls that can have led to an innermost frame.
struct callers rules_callers(struct rules *rules, const struct mapping *mapping, uint64_t pc);
// Whether the call before `return_addr`, in the same mapping, can have led to that frame.
enum code_reach rules_reach(struct rules *rules, const struct mapping *mapping, uint64_t pc,
                            uint64_t return_addr);
