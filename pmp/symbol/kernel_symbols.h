// Names the kernel frames of running threads, which a snapshot gives as addresses.
#pragma once

#include "collapse/profile/profile.h"

// It ends the name of every kernel frame.
#define KERNEL_SUFFIX "_[k]"

struct kernel_symbols;

// From the text of /proc/kallsyms. If that hides the addresses, it knows no names.
struct kernel_symbols *kernel_symbols_parse(const char *text);
// It takes some 50 ms.
struct kernel_symbols *kernel_symbols_read(void);
void kernel_symbols_destroy(struct kernel_symbols *symbols);

bool kernel_symbols_are_needed(const struct profile *profile);
// A copy of `profile` in which those frames are named as a blocked thread's are, and have no
// address. Unknown ones that follow each other become one.
struct profile *kernel_symbols_name(const struct kernel_symbols *symbols,
                                    const struct profile *profile);
