// libunwind, given pmp's own table look-up and used one frame at a time.
//
// libunwind-ptrace's look-up fails on the vdso, lld and static binaries, deleted files and chroots,
// and can abort. unw_step guesses where it has no data, and its cache confuses "stopped at X" with
// "returns to X". So pmp asks libunwind only to turn an entry into a rule, and to apply a rule.
#pragma once

#include "pmp/arch/registers.h"
#include "pmp/object/frame_table.h"
#include "pmp/unwind/stack_memory.h"

struct cfi;

struct cfi *cfi_create(void);
void cfi_destroy(struct cfi *cfi);

// The rule at an address of the entry, or NULL; free it with free(). It holds wherever the file is
// loaded.
void *cfi_make_rule(struct cfi *cfi, const struct frame_entry *entry, uint64_t elf_vaddr);
// Whether it takes the return address from the link register.
bool cfi_rule_needs_link(const void *rule);
// How many bytes a rule takes. Accepts NULL.
size_t cfi_rule_size(const void *rule);

// Starts at a frame. `memory` must outlive the walk.
void cfi_start(struct cfi *cfi, const struct registers *registers, struct stack_memory *memory);

enum cfi_result {
    CFI_STEPPED,
    CFI_NO_CALLER,      // the return address is undefined, or zero
    CFI_NEEDS_FP,       // nothing has changed: supply it and apply the rule again
    CFI_NEEDS_REGISTER, // another one that is not known
    CFI_FAILED,
};

// Moves to the caller's frame.
enum cfi_result cfi_apply(struct cfi *cfi, void *rule);
// A register in the current frame, if it is known.
bool cfi_register(struct cfi *cfi, int number, uint64_t *value);
// Gives the frame pointer, which was unknown at the start and has not been restored since.
void cfi_supply_fp(struct cfi *cfi, uint64_t value);
